// Package templating holds what the templates of charts and of addon folders share: it notices when they draw
// random values, and keeps them within limits.
package templating

import (
	"reflect"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// sprigFuncs are the functions that this package wraps.
var sprigFuncs = sprig.TxtFuncMap()

// randomFuncs names the template functions that give another result each time.
var randomFuncs = []string{
	"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randInt", "randBytes", "uuidv4", "shuffle", "now",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
	"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// Execution watches one rendering of a set of templates. It is not safe for concurrent use.
type Execution struct {
	// Later moves the clock that `now` reads. It is for a rendering that is compared with an earlier one, so that
	// the outcome doesn't depend on whether a second has ended in between.
	Later bool

	drewRandom bool
}

// DrewRandom reports whether the templates have called a function that gives another result each time.
func (e *Execution) DrewRandom() bool { return e.drewRandom }

// Funcs returns the functions that the templates must use in place of sprig's.
func (e *Execution) Funcs() template.FuncMap {
	funcs := template.FuncMap{}
	for _, name := range randomFuncs {
		original := reflect.ValueOf(sprigFuncs[name])
		funcs[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			e.drewRandom = true
			return original.Call(args)
		}).Interface()
	}
	if e.Later {
		funcs["now"] = func() time.Time { return time.Now().AddDate(1, 1, 1) }
	}
	return funcs
}
