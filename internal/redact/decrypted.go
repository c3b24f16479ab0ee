package redact

// LearnDecrypted makes a value secret that was encrypted under key, which may be empty.
func (r *Redactor) LearnDecrypted(key, value string) { r.learnUnderKey(key, value) }
