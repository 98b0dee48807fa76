package webhooks

import (
	"testing"

	"github.com/winch-operator/winch/internal/names"
	"github.com/winch-operator/winch/internal/rules/finding/findingtest"
	"github.com/winch-operator/winch/internal/rules/guard"
)

func TestOurAnnotationsGoOnlyOnWindowsNodes(t *testing.T) {
	hash, emptied := map[string]string{names.PubKeyHash: "ea717074"}, map[string]string{names.PubKeyHash: ""}
	j := onGCP()
	const refusal = "metadata.annotations[" + names.PubKeyHash + "]"
	requireDenied(t, j.ask("/node", creation(node("linux", hash))), refusal)
	requireDenied(t, j.ask("/node", update(node("", nil), node("", emptied))), refusal)
	requireDenied(t, j.ask("/node", update(node("linux", hash), node("linux", emptied))), refusal)
	requireDenied(t, j.ask("/node", update(node("linux", nil), node("windows", hash))), refusal)

	requireSilent(t, j.ask("/node", creation(node("windows", hash))))
	requireSilent(t, j.ask("/node", update(node("windows", hash), node("windows", emptied))))
	requireSilent(t, j.ask("/node", update(node("linux", hash), node("linux", map[string]string{"example.com/a": "b"}))))
	findingtest.Documented(t, "node", guard.Node(nil, node("linux", hash)))
}
