package cli

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winch-operator/winch/internal/host/inventory"
	"github.com/winch-operator/winch/internal/host/record"
	"github.com/winch-operator/winch/internal/hostspec"
	"github.com/winch-operator/winch/internal/names"
)

// ticketLife is the shortest that the API server allows.
const ticketLife = 10 * time.Minute

// errMayNotRead holds for every host alike.
var errMayNotRead = errors.New("you may not read hosts' logs: that takes the Role winch-view or winch-steer in Winch's namespace")

// ask puts a query to a host, through the API server and the operator, and gives each frame that is about a file.
func (c *connection) ask(ctx context.Context, host inventory.Host, query hostspec.Query, each func(hostspec.Frame) error) error {
	key, _ := record.KeyOf(host.Object)
	resource := path.Join(names.LogsPath, key.String(), path.Join(query.Words()...))
	ticket, err := c.core.ServiceAccounts(c.namespace).CreateToken(ctx, names.LogsAccount, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{Audiences: []string{names.TicketAudience(resource)}, ExpirationSeconds: new(int64(ticketLife.Seconds()))},
	}, metav1.CreateOptions{})
	if err != nil {
		return explainRelay(err)
	}
	answer, err := c.core.RESTClient().Get().Namespace(c.namespace).Resource("services").Name("https:"+names.WebhookService+":https").
		SubResource("proxy").Suffix(resource).SetHeader(names.TicketHeader, ticket.Status.Token).Stream(ctx)
	if err != nil {
		return explainRelay(err)
	}
	defer answer.Close()
	return readFrames(answer, each)
}

func explainRelay(err error) error {
	switch {
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w (%w)", errMayNotRead, err)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the installed Winch cannot pass logs on (%w): apply the manifests of the plugin's version", err)
	default:
		return fmt.Errorf("the operator does not answer (%w); `oc winch doctor` says more", err)
	}
}

// readFrames believes nothing of a host: the operator passes its answer on unread.
func readFrames(answer io.Reader, each func(hostspec.Frame) error) error {
	lines := bufio.NewScanner(answer)
	lines.Buffer(nil, hostspec.MaxFrameBytes)
	for lines.Scan() {
		var frame hostspec.Frame
		// A shell's profile may print lines of its own.
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), &frame) != nil {
			continue
		}
		frame.Note, frame.Error = hostspec.Text(frame.Note), hostspec.Text(frame.Error)
		switch {
		case frame.End:
			return nil
		case frame.File == "" && frame.Error != "":
			return errors.New(frame.Error)
		case frame.File == "":
		case !hostspec.IsAnswerFile(frame.File):
			return errors.New("the host sent a file that no agent has")
		default:
			if err := each(frame); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errors.New("the host sent a longer line than any agent does")
	}
	return errors.Join(errors.New("the answer broke off"), lines.Err())
}

// appendPrintable adds lines of a log, each after a prefix, with nothing in them that a terminal would act on but tabs.
func appendPrintable(to []byte, prefix string, text []byte) []byte {
	for line := range strings.Lines(string(text)) {
		to = append(to, prefix...)
		for field := range strings.SplitSeq(strings.TrimRight(line, "\r\n"), "\t") {
			to = append(append(to, printable(field)...), '\t')
		}
		to[len(to)-1] = '\n'
	}
	return to
}
