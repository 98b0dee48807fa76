package render

// proxyEnvironment is for the services that reach beyond the cluster: containerd, and the kubelet's credential providers.
func (b *builder) proxyEnvironment() []string {
	proxy := b.cluster.Proxy
	if !proxy.On() {
		return nil
	}
	var environment []string
	for _, variable := range []struct{ name, value string }{
		{"HTTP_PROXY", proxy.HTTP}, {"HTTPS_PROXY", proxy.HTTPS}, {"NO_PROXY", proxy.Except},
	} {
		if variable.value != "" {
			environment = append(environment, variable.name+"="+variable.value)
		}
	}
	return environment
}
