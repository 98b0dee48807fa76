package window

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestWindowIsOpenOnlyForItsDuration(t *testing.T) {
	saturday := time.Date(2027, 1, 2, 2, 0, 0, 0, time.UTC)
	for expression, opens := range map[string]time.Time{
		"0 2 * * SAT":                       saturday,
		"  0 2  * * sat\r\n":                saturday,
		"CRON_TZ=Europe/Berlin 0 2 * * SAT": saturday.Add(-time.Hour),
	} {
		w, err := Parse(expression, 4*time.Hour)
		require.NoError(t, err)
		next, closed := w.Next(opens.Add(-time.Second).In(time.FixedZone("", 7200)))
		require.True(t, closed)
		require.True(t, next.Equal(opens))
		for _, into := range []time.Duration{0, 4*time.Hour - time.Second} {
			_, closed = w.Next(opens.Add(into))
			require.False(t, closed)
		}
		next, closed = w.Next(opens.Add(4 * time.Hour))
		require.True(t, closed)
		require.True(t, next.Equal(opens.AddDate(0, 0, 7)))
	}
}

func TestNoWindowIsAlwaysOpen(t *testing.T) {
	w, err := Parse("", 0)
	require.NoError(t, err)
	_, closed := w.Next(time.Now())
	require.False(t, closed)
}

func TestUnusableWindowIsRefused(t *testing.T) {
	for _, expression := range []string{"", "0 2 * *", "0 0 30 2 *", "@every 1h", "CRON_TZ=UTC"} {
		_, err := Parse(expression, time.Hour)
		require.ErrorContains(t, err, "maintenance window", expression)
	}
	_, err := Parse("0 2 * * *", 0)
	require.ErrorContains(t, err, "duration")
}

func FuzzParse(f *testing.F) {
	f.Add("CRON_TZ=UTC 0 2 * * SAT")
	f.Fuzz(func(t *testing.T, expression string) {
		if w, err := Parse(expression, time.Hour); err == nil {
			next, _ := w.Next(time.Now())
			require.False(t, next.IsZero())
		}
	})
}
