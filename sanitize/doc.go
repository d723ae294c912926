// Package sanitize keeps untrusted text from saying one thing to a person and
// another to a model. The results of [Mark] and [Text] are valid UTF-8 and hold
// no hidden character.
//
// Hidden characters are controls, format characters, private use,
// noncharacters, default-ignorable code points, U+2028, U+2029 and a lone CR.
// TAB, LF, CRLF, spaces and other unassigned code points never are. An invisible
// character that writing needs, such as the joiner in an emoji or in a Persian
// word, is kept where it does its job, one at a time.
//
// [Mark] spells hidden characters out and [Restore] puts them back, so an agent
// can edit a text without damaging it. [Text] removes them, for prose that is
// only read. [Find] lists them. All four take linear time, return clean input
// with no allocation, and are safe for concurrent use.
//
// The package does not judge what text means. It does not stop instructions in
// plain sight, homoglyphs, patterns of white space, or text hidden by HTML,
// Markdown or an encoding. The characters that it keeps can carry a few bits
// for each visible one.
//
// Which characters are hidden is fixed by the package's own tables (see
// [UnicodeVersion]), whatever the toolchain. The NFC step of Text is the
// exception: golang.org/x/text picks its edition of Unicode by Go version.
package sanitize
