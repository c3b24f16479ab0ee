package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// This file judges what is worth hiding, by the look of a value or of its key.

// commonplace are values that Secrets often hold, that anyone would guess, and that messages use in their own right.
var commonplace = setOf(`true false null none enabled disabled default auto always never hidden
	admin administrator root user username password secret token test name namespace type data value key host port path file config
	http https grpc localhost 127.0.0.1 0.0.0.0 cluster kubernetes system server service bootstrap helm opaque
	postgres postgresql mysql redis debug info warn warning error ready failed created deleted
	3000 3306 5432 5672 6379 6443 8000 8080 8443 9000 9090 9200 27017`)

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func isCommonplace(value string) bool {
	return len(value) < 20 && (commonplace[strings.ToLower(strings.TrimSpace(value))] || len(strings.TrimSpace(value)) < minLength)
}

func isDigit(c byte) bool        { return '0' <= c && c <= '9' }
func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlphanumeric(c byte) bool { return isDigit(c) || isLetter(c) }

func consistsOf(text string, class func(byte) bool) bool {
	for i := range len(text) {
		if !class(text[i]) {
			return false
		}
	}
	return true
}

// distinctiveLength is the length from which a word or a number is unlikely to turn up by chance.
const distinctiveLength = 8

// isWord reports whether a value could be part of a longer word or number by chance. Such a value is hidden only where it stands alone.
func isWord(value string) bool {
	return len(value) < 6 || (len(value) < distinctiveLength && consistsOf(value, isDigit)) || (len(value) < 12 && consistsOf(value, isLetter))
}

var quantity = regexp.MustCompile(`^[\d.]{1,6}[a-zA-Z]{0,2}$`)

// isDistinctive reports whether a part of a Secret's value says something of its own, as opposed to a setting such as `info` or `30s`.
func isDistinctive(part string) bool {
	return !isCommonplace(part) && (len(part) > distinctiveLength || (!quantity.MatchString(part) && (len(part) == distinctiveLength || !consistsOf(part, isLetter))))
}

var (
	wordInKey = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// credentialKey matches the end of a key whose words are in lower case, with a space before each.
	credentialKey = regexp.MustCompile(`(password|passwd|passphrase|token|secret|credential| pass| pwd?| pin| auth| authorization| sig| signature| salt` +
		`|(api|access|secret|private|license|encryption|signing|master|account|auth|app|client|shared) ?key)s?( value| data| hash| b| base)?$`)
	credentialStems = strings.Fields("pass pw token secret credential pin auth sig salt key") // credentialKey needs one of them
	// referenceKey matches a key that says where a credential is, or whether there is one.
	referenceKey = regexp.MustCompile(` (existing|pull|use|create|mount|automount) | (name|namespace|ref|key|file|path|dir|type|kind|mode|provider)$`)
)

// wordsOf spells adminPassword, admin_password and ADMIN-PASSWORD alike.
func wordsOf(key string) string {
	return " " + strings.ToLower(strings.Join(wordInKey.FindAllString(key, -1), " "))
}

// hasCredentialStem rules most texts out without a regular expression, since every key and line of a config is looked at.
func hasCredentialStem(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(credentialStems, func(stem string) bool { return strings.Contains(text, stem) })
}

// isCredentialKey reports whether a key, or the name of a variable, looks like that of a credential.
func isCredentialKey(key string) bool {
	if !hasCredentialStem(key) {
		return false
	}
	words := wordsOf(key)
	return credentialKey.MatchString(words) && !referenceKey.MatchString(strings.TrimSuffix(words, "key"))
}

var (
	// login matches a URL's user and password. A password may hold an unescaped slash, but digits before a slash are a port.
	login = regexp.MustCompile(`://([^/\s:@]*)(?::([^/\s]*|(?:\d*[^\d/\s]|/)[^\s"']*))?@`)
	// assignment matches KEY=VALUE and KEY: VALUE, as in a query, a connection string, JSON or YAML.
	assignment = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'|(?:Bearer |Basic )?([^\s"',;&?{\[]+))`)
	// setting matches a whole line of that form.
	setting = regexp.MustCompile(`^(?:- |export )?["']?([\w./-]+)["']?[ \t]*(?:=|: |:$)[ \t]*["']?(.*?)["']?[,;]?$`)
	// structure matches a line that only opens or closes a part of a file.
	structure = regexp.MustCompile(`^(-----[A-Z0-9 ]+-----|\[.{0,40}\]|</?[\w:-]+>|[\w ./-]{0,40} [{\[(]|[[:punct:]\s]*)$`)
)

// isPath reports whether the value of a key such as tls-private-key only says where the credential is.
var isPath = regexp.MustCompile(`^/[a-z]+/[\w./-]+$`).MatchString

// minTokenLength is the length from which a URL's user is taken for a token.
const minTokenLength = 16

// credentialsIn lists the credentials that a text holds in URLs and under telling keys.
func credentialsIn(text string) []string {
	var found []string
	if strings.Contains(text, "://") && strings.Contains(text, "@") {
		for _, parts := range login.FindAllStringSubmatch(text, -1) {
			if found = append(found, parts[2]); parts[2] == "" || len(parts[1]) >= minTokenLength {
				found = append(found, parts[1])
			}
		}
	}
	for line := range strings.Lines(text) {
		if !hasAssignment(line) || !hasCredentialStem(line) {
			continue
		}
		for _, parts := range assignment.FindAllStringSubmatch(line, -1) {
			if (isCredentialKey(parts[1]) || (parts[1] == "key" && strings.Contains(line, "://"))) && !isPath(parts[2]+parts[3]+parts[4]) {
				found = append(found, backslashes.sequence.replaceAll(parts[2], backslashes.decode)+parts[3]+parts[4])
			}
		}
	}
	for _, credential := range slices.Clone(found) {
		if unescaped, err := url.PathUnescape(credential); err == nil && unescaped != credential {
			found = append(found, unescaped)
		}
	}
	return found
}

// hasAssignment spares the lines of keys and certificates the cost of a regular expression.
func hasAssignment(line string) bool {
	return strings.ContainsAny(strings.TrimRight(line, "=\r\n"), ":=")
}

// partsOf lists a secret value, and those parts of it that are worth hiding where they turn up alone.
func partsOf(value string) []string {
	if !utf8.ValidString(value) {
		return []string{value}
	}
	value = strings.TrimSpace(value)
	parts := append(credentialsIn(value), value)
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			parts = append(parts, partsOfLine(strings.TrimSpace(line))...)
		}
	}
	return parts
}

// partsOfLine gives what to hide of one line of a file. Lines such as `route:` or `timeout: 30s` are in other files too.
func partsOfLine(line string) []string {
	if hasAssignment(line) {
		if parts := setting.FindStringSubmatch(line); parts != nil {
			switch key, value := parts[1], parts[2]; {
			case !isDistinctive(value) || structure.MatchString(value):
				return nil
			case isCredentialKey(key):
				return []string{value}
			case len(value) >= minTokenLength && strings.ContainsAny(value, "0123456789"):
				return []string{line, value}
			}
			return []string{line}
		}
	}
	line, isItem := strings.CutPrefix(line, "- ")
	if !isDistinctive(line) || (isItem && isWord(line)) || (strings.ContainsAny(line, " <[]{}()-") && structure.MatchString(line)) {
		return nil
	}
	return []string{line}
}
