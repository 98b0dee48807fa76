package names

// Objects behind the webhooks.
const (
	WebhookService       = "winch-webhook"
	WebhookConfiguration = "winch"
	WebhookCASecret      = "winch-webhook-ca"
)

const (
	// AllowUnknownZone is an administrator's annotation on a MachineSet or Machine: its zone exists, though Winch
	// does not know it.
	AllowUnknownZone = Prefix + "allow-unknown-zone"
	// NeverCreated is Winch's annotation on a Machine that it failed before any instance was asked for. It holds the
	// Machine's UID, so it means nothing on a copy.
	NeverCreated = Prefix + "never-created"
)
