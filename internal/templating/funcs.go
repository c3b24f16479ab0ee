package templating

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
)

// originals are the functions that this package may wrap.
var originals = func() template.FuncMap {
	funcs := sprig.TxtFuncMap()
	funcs["print"], funcs["printf"], funcs["println"] = fmt.Sprint, fmt.Sprintf, fmt.Sprintln
	return funcs
}()

// randomFuncs names the functions that give another result each time.
var randomFuncs = []string{
	"randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randInt", "randBytes", "uuidv4", "shuffle", "now",
	"bcrypt", "htpasswd", "encryptAES", "genPrivateKey", "genCA", "genCAWithKey",
	"genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey",
}

// growingFuncs names the functions whose result can be some multiple of their arguments. One call is harmless, so
// it is enough to measure the result. That ends a loop that feeds a result back in.
var growingFuncs = []string{
	"print", "printf", "println", "cat", "join", "concat", "quote", "squote", "b64enc", "b32enc", "wrapWith",
	"regexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAll", "mustRegexReplaceAllLiteral",
}

// forecast tells from a function's arguments how many items or bytes it would make. It works in floats, which
// can't overflow.
type forecast func(args []reflect.Value) (items, bytes float64)

// forecasts holds the functions of which one call could fill the memory.
var forecasts = map[string]forecast{
	"until": firstArgument, "randAlpha": firstArgument, "randAlphaNum": firstArgument, "randAscii": firstArgument,
	"randNumeric": firstArgument, "randBytes": firstArgument, "indent": indented, "nindent": indented, "seq": sequence,
	"untilStep": func(args []reflect.Value) (items, bytes float64) {
		return numbers(args[0].Int(), args[1].Int(), args[2].Int()), 0
	},
	"repeat": func(args []reflect.Value) (items, bytes float64) {
		return 0, float64(args[0].Int()) * float64(args[1].Len())
	},
	"replace": func(args []reflect.Value) (items, bytes float64) {
		return 0, float64(strings.Count(args[2].String(), args[0].String())) * float64(args[1].Len())
	},
}

func firstArgument(args []reflect.Value) (items, bytes float64) {
	return math.Abs(float64(args[0].Int())), 0
}

func indented(args []reflect.Value) (items, bytes float64) {
	text := args[1].String()
	return 0, float64(len(text)) + float64(args[0].Int())*float64(1+strings.Count(text, "\n"))
}

// sequence is the forecast for `seq [FIRST [STEP]] LAST`.
func sequence(args []reflect.Value) (items, bytes float64) {
	given, _ := reflect.TypeAssert[[]int](args[0])
	switch len(given) {
	case 1:
		return math.Abs(float64(given[0])), 0
	case 2:
		return math.Abs(float64(given[1])-float64(given[0])) + 1, 0
	case 3:
		return numbers(int64(given[0]), int64(given[2]), int64(given[1])), 0
	}
	return 0, 0
}

// numbers tells how many steps lead from start to stop. Near the largest integer sprig's counter would overflow,
// and never arrive.
func numbers(start, stop, step int64) float64 {
	if step == 0 {
		return 0
	}
	count := (float64(stop) - float64(start)) / float64(step)
	if count >= 0 && math.Abs(float64(stop)+float64(step)) >= math.MaxInt64 {
		return math.Inf(1)
	}
	return count
}

// Funcs returns the functions that Instrument adds calls of, and those that take the place of sprig's.
func (e *Execution) Funcs() template.FuncMap {
	funcs := template.FuncMap{
		enterFunc: e.enter, leaveFunc: e.leave, stepFunc: e.step, countFunc: e.count,
		instrumentFunc: func(text string) string { return Instrument("a text given to tpl", text) },
	}
	for name := range forecasts {
		funcs[name] = e.wrap(name, false)
	}
	for _, name := range growingFuncs {
		funcs[name] = e.wrap(name, false)
	}
	for _, name := range randomFuncs {
		funcs[name] = e.wrap(name, true)
	}
	if e.Later {
		funcs["now"] = func() time.Time { return time.Now().AddDate(1, 1, 1) }
	}
	return funcs
}

// wrap returns a function like the original of that name, which keeps within the limits.
func (e *Execution) wrap(name string, isRandom bool) any {
	original, forecast := reflect.ValueOf(originals[name]), forecasts[name]
	call := original.Call
	if original.Type().IsVariadic() {
		call = original.CallSlice
	}
	check := func(items, bytes float64) {
		if items > maxCount {
			e.refuse("%s makes more than the limit of %d items", name, maxCount)
		} else if bytes > maxText {
			e.refuse("%s makes more than the limit of %d MiB", name, maxText>>20)
		}
	}
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		if forecast != nil {
			check(forecast(args))
		}
		if isRandom {
			e.drewRandom = true
		}
		results := call(args)
		if result := reflect.ValueOf(results[0].Interface()); result.Kind() == reflect.String {
			check(0, float64(result.Len()))
		} else if result.Kind() == reflect.Slice {
			check(float64(result.Len()), 0)
		}
		return results
	}).Interface()
}
