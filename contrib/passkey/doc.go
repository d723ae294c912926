// Package passkey has a person approve tool calls on a web page, with a passkey.
//
// An [Approver] gives the guard a link for each call that needs a person. The
// page at that link shows the call, and grants it only for a signature, made with
// user verification, by a passkey of the caller's principal. The signature covers
// that one call and runs it at most once. The link alone can view and deny the
// call, and nothing else. Passkeys are enrolled through one-time links that the
// operator makes with [Keyring.Invite].
//
// It does not stop an agent that can write to the keyring or the store of pending
// calls, as one with a shell on the server's account can, nor one that gets hold
// of an unused enrolment link. Any authenticator is accepted at enrolment and is
// believed when it says that it verified the user, and a copy of a passkey is not
// detected. It cannot make a person read the page.
package passkey
