package manifest

import (
	"errors"
	"regexp"

	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

var wrongType = regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field [^.]*\.(\S+) of type (\S+)`)

// CheckFields finds misplaced and mistyped fields in a built-in kind, with no server.
// It knows the Kubernetes release of our client-go, and passes any other kind.
func (o *Object) CheckFields() error {
	typed, err := scheme.Scheme.New(o.GroupVersionKind())
	if err != nil {
		return nil
	}
	data, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(data, typed, strictjson.DisallowUnknownFields)
	if err != nil {
		if match := wrongType.FindStringSubmatch(err.Error()); match != nil {
			return o.Locate(match[2]).Errorf("%s: %s must be of type %s, found %s", o.ID(), match[2], match[3], match[1])
		}
		return o.Position.Errorf("%s: %v", o.ID(), err)
	}
	var problems []error
	for _, problem := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](problem); ok {
			problems = append(problems, o.Locate(field.FieldPath()).Errorf("%s: unknown field %s", o.ID(), field.FieldPath()))
		}
	}
	return errors.Join(problems...)
}
