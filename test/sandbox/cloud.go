package sandbox

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"sync"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winch-operator/winch/internal/agent"
	"github.com/winch-operator/winch/test/sandbox/controllers"
	"github.com/winch-operator/winch/test/sandbox/openshift"
	"github.com/winch-operator/winch/test/sandbox/resolver"
	"github.com/winch-operator/winch/test/simhost"
	"github.com/winch-operator/winch/test/simnode"
)

// Each kind of instance has a /16 of its own within 127.0.0.0/8.
const (
	hostNetwork    = "127.0.0.0/8"
	machineNetwork = 1
	byohNetwork    = 2
	linuxNetwork   = 3
)

// cloud makes and holds the hosts.
type cloud struct {
	sandbox *Sandbox
	nodes   *simnode.Cluster

	mu        sync.Mutex
	hosts     map[netip.Addr]*Host
	instances map[types.UID]openshift.Instance
	allotted  map[byte]int
	// prepared hosts have been through the restart that upstream would have ordered.
	prepared bool
	closed   bool
}

func newCloud(s *Sandbox) *cloud {
	return &cloud{
		sandbox: s, prepared: s.options.Upstream,
		hosts: map[netip.Addr]*Host{}, instances: map[types.UID]openshift.Instance{}, allotted: map[byte]int{},
	}
}

// Launch implements controllers.Cloud.
func (c *cloud) Launch(request controllers.LaunchRequest) (openshift.Instance, error) {
	instance, exists := c.Describe(request.UID)
	if exists {
		return instance, nil
	}
	if request.Windows {
		address, _ := c.allot(machineNetwork)
		instance = c.sandbox.NewInstance(request.Name, request.Zone, address)
		if _, err := c.boot(instance, request.Name, c.keysFrom(request.UserData), nil); err != nil {
			return instance, err
		}
	} else {
		address, _ := c.allot(linuxNetwork)
		instance = c.sandbox.NewInstance(request.Name, request.Zone, address)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.instances[request.UID] = instance
	return instance, nil
}

// Describe implements controllers.Cloud.
func (c *cloud) Describe(machine types.UID) (openshift.Instance, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	instance, exists := c.instances[machine]
	return instance, exists
}

// Terminate implements controllers.Cloud.
func (c *cloud) Terminate(machine types.UID) {
	c.mu.Lock()
	address := c.instances[machine].Address
	host := c.hosts[address]
	delete(c.instances, machine)
	delete(c.hosts, address)
	c.mu.Unlock()
	if host != nil {
		c.publish(host)
		host.Close()
	}
}

// InstanceOf implements controllers.Cloud.
func (c *cloud) InstanceOf(nodeName, address string) (openshift.Instance, bool) {
	if c.sandbox.IsWine(address) {
		return c.sandbox.wineInstance(), true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, host := range c.hosts {
		if host.Instance.NodeName == nodeName || host.IP() == address {
			return host.Instance, true
		}
	}
	return openshift.Instance{}, false
}

func (c *cloud) linuxInstance(name string) openshift.Instance {
	address, _ := c.allot(linuxNetwork)
	return c.sandbox.NewInstance(openshift.InfrastructureName+"-"+name, c.sandbox.Zone(), address)
}

func (c *cloud) addBYOH(change func(*simhost.Config)) (*Host, error) {
	address, number := c.allot(byohNetwork)
	name := fmt.Sprint("byoh-", number)
	instance := c.sandbox.NewInstance(name, c.sandbox.Zone(), address)
	instance.ComputerName, instance.NodeName, instance.User = name, name, "Administrator"
	return c.boot(instance, "", []string{c.sandbox.Key.Line}, func(config *simhost.Config) {
		config.PowerShell = number%2 == 0
		if change != nil {
			change(config)
		}
	})
}

var publicKey = regexp.MustCompile(`(ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+) [A-Za-z0-9+/]+=*`)

// keysFrom gives what a new host authorizes. Nothing on vSphere reads user data, and EC2Launch runs only tagged text.
func (c *cloud) keysFrom(userData string) []string {
	switch platform := c.sandbox.Platform; {
	case platform == configv1.VSpherePlatformType:
		return []string{c.sandbox.Key.Line}
	case platform == configv1.AWSPlatformType && !strings.Contains(userData, "<powershell>"):
		return nil
	default:
		return publicKey.FindAllString(userData, 1)
	}
}

func (c *cloud) boot(instance openshift.Instance, machine string, keys []string, change func(*simhost.Config)) (*Host, error) {
	s := c.sandbox
	host := &Host{Software: c.nodes.NewNode(), Instance: instance, Machine: machine}
	config := simhost.Config{
		Address: netip.AddrPortFrom(instance.Address, s.sshAt.Port()),
		Name:    instance.ComputerName, User: instance.User, AuthorizedKeys: keys,
		Cloud: simhost.Cloud(s.Platform), CloudHostname: instance.NodeName,
		APIServer: strings.TrimPrefix(s.APIServer, "https://"),
		Agent:     simhost.Agent{Image: s.agent, Main: agent.Main, Serve: agent.Serve, Logs: true},
		Programs:  host.Software.Programs(),
		Knobs:     simhost.Knobs{RebootTime: s.options.RebootTime},
	}
	c.mu.Lock()
	prepared := c.prepared
	c.mu.Unlock()
	if prepared {
		s.prepareAsUpstream(host, &config)
	}
	for _, change := range []func(*simhost.Config){s.options.Host, change} {
		if change != nil {
			change(&config)
		}
	}
	var err error
	if host.Host, err = simhost.New(config); err != nil {
		return nil, err
	}
	host.Instance.ComputerName = config.Name

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		host.Close()
		return nil, errors.New("the sandbox is closed")
	}
	c.hosts[instance.Address] = host
	c.publish(host, instance.Address)
	return host, nil
}

// publish sets the addresses of a host's names: the one that it was born with, and the one that it may be given.
func (c *cloud) publish(host *Host, addresses ...netip.Addr) {
	c.sandbox.DNS.Set(host.Instance.ComputerName+"."+resolver.Domain, addresses...)
	c.sandbox.DNS.Set(host.DNSName(), addresses...)
}

// allot gives the next address of a network, and its number, counted from 1.
func (c *cloud) allot(network byte) (netip.Addr, int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	index := c.allotted[network]
	c.allotted[network]++
	return netip.AddrFrom4([4]byte{127, network, byte(index / 250), byte(1 + index%250)}), index + 1
}

func (c *cloud) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	var closing sync.WaitGroup
	for _, host := range c.sandbox.Hosts() {
		closing.Go(host.Close)
	}
	closing.Wait()
}
