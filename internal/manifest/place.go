package manifest

import "errors"

// Place gives an error the position of the line that led to it, unless the error already has a position.
func (p Position) Place(err error) error {
	if _, placed := errors.AsType[*Problem](err); placed || err == nil {
		return err
	}
	return p.Errorf("%v", err)
}
