//go:build windows

// Standin plays a node's programs in tests. Its first argument is its part:
//
//	serve LOG ...    a service, which adds the rest of its arguments to LOG, as a line of JSON, each time it starts
//	linger LOG ...   the same, but its process stays once it has reported that it stopped
//	detach LOG PATH  the same as serve, but it first starts PATH.exe to hold, as containerd starts a shim
//	wrap EXE ...     runs EXE, which speaks to the service manager, as kube-log-runner does
//	fail             a service that stops as it starts
//	hold             no service: it only keeps its executable in use
//
// Such a service stops of its own accord when a file named LOG.quit appears, and removes that file.
// The other parts are what Wine lacks of Windows:
//
//	/Online ...      dism.exe, having installed a feature that awaits a restart
//	hns              the Host Networking Service
//	crashes          a service that tells the service manager when the process of another has ended
//	idle, -FLAG ...  a service that does nothing, such as the Host Compute Service or csi-proxy.exe
//	script FILE      a service that starts a node as a boot script would, with a copy of its CNI file
//	crash NAME       ends the program of a service
//	show             prints the services and the HNS networks as JSON
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
)

func main() {
	if err := play(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func play(part string, arguments []string) error {
	if part == "idle" || strings.HasPrefix(part, "-") {
		return svc.Run("", background(nil))
	}
	switch part {
	case "hns":
		return serveHNS()
	case "crashes":
		return svc.Run("", background(reportCrashes))
	case "crash":
		return crash(arguments[0])
	case "script":
		return svc.Run("", background(func() { log.Println(startNode(arguments[0])) }))
	case "show":
		return show()
	case "/Online":
		if err := os.WriteFile(`C:\windows\containers.pending`, nil, 0o600); err != nil {
			return err
		}
		os.Exit(int(windows.ERROR_SUCCESS_REBOOT_REQUIRED))
	case "wrap":
		return exec.Command(arguments[0], arguments[1:]...).Run()
	case "detach":
		if err := exec.Command(arguments[1]+".exe", "hold").Start(); err != nil {
			return err
		}
	}
	if part != "hold" {
		if err := svc.Run("", service(arguments)); err != nil {
			return err
		}
	}
	if part == "hold" || part == "linger" {
		time.Sleep(time.Hour)
	}
	return nil
}

type service []string

func (s service) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	if len(s) == 0 || s.record() != nil {
		return true, 1
	}
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	for {
		select {
		case request := <-requests:
			if request.Cmd == svc.Stop {
				return false, 0
			}
		case <-time.After(50 * time.Millisecond):
			if os.Remove(s[0]+".quit") == nil {
				return true, 1
			}
		}
	}
}

func (s service) record() error { return appendJSON(s[0], s[1:]) }

func appendJSON(path string, line []string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(line), file.Close())
}

// background is a service that runs a function, if any, until it is stopped.
type background func()

func (b background) Execute(_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (bool, uint32) {
	if b != nil {
		go b()
	}
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop}
	for (<-requests).Cmd != svc.Stop {
	}
	return false, 0
}
