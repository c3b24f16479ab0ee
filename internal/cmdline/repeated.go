package cmdline

import "github.com/urfave/cli/v2"

// Repeated holds the values of a flag that may be given many times. Unlike the library's type for that, it doesn't
// split a value at commas.
type Repeated []string

// aliasCopy is the text that the library passes to Set when it copies a flag's value to its alias. No argument can hold it.
const aliasCopy = "\x00"

func (r *Repeated) Set(value string) error {
	if value != aliasCopy {
		*r = append(*r, value)
	}
	return nil
}

func (r *Repeated) String() string    { return "" }
func (r *Repeated) Serialize() string { return aliasCopy }

// Values gives those of a flag of the type Repeated, and none for a flag that the command lacks.
func Values(c *cli.Context, flag string) []string {
	if values, ok := c.Generic(flag).(*Repeated); ok {
		return *values
	}
	return nil
}
