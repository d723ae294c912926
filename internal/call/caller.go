package call

import "github.com/modelcontextprotocol/go-sdk/mcp"

// A Caller is whoever sent a request.
type Caller struct {
	// Principal is empty for the one anonymous caller.
	Principal string
	// Nameless is set for a token that names no one. Such a caller is not the
	// anonymous one, and nothing can be bound to it or recorded for it.
	Nameless bool
}

// UserID returns the UserID of the token of req, or "".
func UserID(req mcp.Request) string {
	if extra := req.GetExtra(); extra != nil && extra.TokenInfo != nil {
		return extra.TokenInfo.UserID
	}
	return ""
}

// NewCaller returns the sender of req, whose name has been found to be principal.
func NewCaller(req mcp.Request, principal string) Caller {
	extra := req.GetExtra()
	return Caller{Principal: principal, Nameless: principal == "" && extra != nil && extra.TokenInfo != nil}
}
