package kube

// advisedError is an error of the server for which the caller knows a better way out than Advice does.
type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }

// WithAdvice gives err, with the text that Advice is to return for it.
func WithAdvice(err error, advice string) error { return advisedError{err, advice} }
