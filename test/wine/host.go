package wine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	standIn, puller = system32 + "standin.exe", system32 + "pull.exe"
	// featurePending is what the stand-in for dism.exe leaves.
	featurePending = `C:\windows\containers.pending`
	orderPoll      = 50 * time.Millisecond
)

// HostConfig describes a host.
type HostConfig struct {
	// Dir receives its disk and its logs. Programs holds standin.exe and pull.exe, from `make build-real`.
	Dir, Programs string
	SSHPort       uint16
	AuthorizedKey string
	// RebootTime is how long it stays off in a restart.
	RebootTime time.Duration
}

// Host is a new Windows Server at Address, as near as Wine comes to one. It lacks the Containers feature.
type Host struct {
	*Prefix
	SSH *Server

	config HostConfig
	// power is held while the host restarts, and by whatever must find it on.
	power   sync.RWMutex
	reboots atomic.Int64
	stop    func()
}

// StartHost returns once the host accepts logins. The caller must have claimed the network.
func StartHost(config HostConfig) (*Host, error) {
	prefix, err := Install(config.Dir)
	if err != nil {
		return nil, err
	}
	h := &Host{Prefix: prefix, config: config}
	err = inTurn(h.addStandIns, func() (err error) {
		h.SSH, err = prefix.Serve(netip.AddrPortFrom(Address, config.SSHPort), config.AuthorizedKey)
		return err
	})
	if err != nil {
		prefix.Close()
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var obeying sync.WaitGroup
	obeying.Go(func() { h.obeyRestartOrders(ctx) })
	h.stop = func() {
		cancel()
		obeying.Wait()
	}
	return h, nil
}

func (h *Host) addStandIns() error {
	for place, name := range map[string]string{standIn: "standin.exe", system32 + "dism.exe": "standin.exe", puller: "pull.exe"} {
		program, err := os.ReadFile(filepath.Join(h.config.Programs, name))
		if err != nil {
			return err
		}
		if err := h.WriteFile(place, program); err != nil {
			return err
		}
	}
	return errors.Join(h.installDLL("pdh"), h.addService("crashes", "crashes"), h.run("sc", "start", "crashes"), h.numberBoot())
}

// addService makes an automatic service of one of the stand-in's parts.
func (h *Host) addService(name, part string) error {
	return h.run("sc", "create", name, "binpath=", standIn+" "+part, "start=", "auto")
}

func (h *Host) run(line ...string) error {
	_, err := h.Run(line...)
	return err
}

// numberBoot sets what the kubelet reports as the Node's boot ID.
func (h *Host) numberBoot() error {
	const key = `HKEY_LOCAL_MACHINE\System\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters`
	return h.Import(fmt.Sprintf("[%s]\n\"BootId\"=dword:%08x\n", key, 1+h.reboots.Load()))
}

func (h *Host) obeyRestartOrders(ctx context.Context) {
	for obeyed := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(orderPoll):
		}
		if h.SSH.RestartsOrdered() == obeyed {
			continue
		}
		err := h.restart(func() { obeyed = h.SSH.RestartsOrdered() })
		if err != nil {
			_ = os.WriteFile(filepath.Join(h.dir, "restart-failure.log"), []byte(err.Error()), 0o600)
		}
	}
}

// Reboot restarts the host unasked, and returns once it accepts logins again.
func (h *Host) Reboot() error { return h.restart(func() {}) }

// RebootTimed also gives the instant at which the power came back.
func (h *Host) RebootTimed() (on time.Time, err error) {
	err = h.restart(func() { on = time.Now() })
	return on, err
}

// restart calls lastMomentOff when no process of the old boot is left, and none of the new one has begun.
func (h *Host) restart(lastMomentOff func()) error {
	h.power.Lock()
	defer h.power.Unlock()
	h.SSH.stop()
	h.reboots.Add(1)
	err := errors.Join(h.numberBoot(), h.finishFeature())
	h.powerOff()
	time.Sleep(h.config.RebootTime)
	lastMomentOff()
	return errors.Join(err, h.powerOn(), h.SSH.listen())
}

// finishFeature puts in place what the Containers feature brings, as Windows does on its way down.
func (h *Host) finishFeature() error {
	if os.Remove(h.Path(featurePending)) != nil {
		return nil //nolint:nilerr // None is pending.
	}
	return errors.Join(h.installDLL("vmcompute"), h.addService("hns", "hns"), h.addService("vmcompute", "idle"))
}

// CrashService ends a service's program at once.
func (h *Host) CrashService(name string) error {
	h.power.RLock()
	defer h.power.RUnlock()
	return h.run(standIn, "crash", strings.TrimSpace(name))
}

// Pull asks the host's containerd for an image, with a user name and a password if they are given, and returns when
// that ends. Wine cannot unpack an image, so a pull of one with layers fails after they have been fetched.
func (h *Host) Pull(ctx context.Context, image string, login ...string) error {
	output, err := h.executeIn(ctx, h.dir, append([]string{"wine", puller, strings.TrimSpace(image)}, login...))
	if err != nil && output != "" {
		return errors.New(strings.TrimSpace(output))
	}
	return err
}

// Dial connects to one of the host's ports.
func (h *Host) Dial(ctx context.Context, port uint16) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", netip.AddrPortFrom(Address, port).String())
}

// Close ends all the host's processes, and deletes its disk but for C:\var\log, which moves to log/ in its directory.
func (h *Host) Close() {
	h.stop()
	h.power.Lock()
	defer h.power.Unlock()
	h.Prefix.Close()
	h.SSH.Close()
	_ = os.Rename(h.Path(`C:\var\log`), filepath.Join(h.dir, "log"))
	_ = os.RemoveAll(filepath.Join(h.dir, "prefix"))
}
