package names

// How the plugin reads a host's logs through the operator.
const (
	// LogsAccount is a ServiceAccount with no rights. A token of it, for one request, is the ticket for that request.
	LogsAccount = "winch-logs"
	// TicketHeader carries the ticket. The API server's proxy drops Authorization.
	TicketHeader = "Winch-Ticket"
	// LogsPath, on the webhooks' port, is followed by a record's kind and name, and by the words of a query.
	LogsPath = "/hosts/"
)

// TicketAudience is the audience of the ticket for a path.
func TicketAudience(path string) string { return "winch:" + path }
