package manifest

import (
	"errors"
	"regexp"

	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
)

// typeMismatchError extracts the type found, the field's path and the type expected from a JSON decoder's error.
var typeMismatchError = regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field [^.]*\.(\S+) of type (\S+)`)

// CheckFields reports unknown fields and values of the wrong type in an object of a built-in kind, without a
// server. It uses the types of the client-go release that is compiled in, and accepts any kind that client-go
// lacks.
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
		if match := typeMismatchError.FindStringSubmatch(err.Error()); match != nil {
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
