package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"qosd/collector/libvirt/libvirttest"
	"qosd/collector/source/sourcetest"
	"qosd/collector/tomcat/tomcattest"
)

func TestCheck(t *testing.T) {
	daemon, err := libvirttest.Start(func() libvirttest.State {
		return libvirttest.State{Domains: []libvirttest.Domain{{Name: "web", Used: 1 << 20}, {Name: "old"}}}
	})
	if err != nil {
		t.Fatal(err)
	}
	defer daemon.Close()
	tomcat := sourcetest.Serve(t, tomcattest.Handler(func() tomcattest.State {
		return tomcattest.State{Servlets: []tomcattest.Servlet{{App: "shop", Name: "cart"}}}
	}))
	host := fmt.Sprintf("libvirt: {uri: '%s'}\nvms:\n  web: {jolokia: '%s/jolokia', depends_on: db}\n", daemon.URI(), tomcat)
	broken := host + fmt.Sprintf("  old: {jmxproxy: '%s/nowhere'}\n", tomcat)
	for _, tc := range []struct {
		name, config string
		flags        []string
		status       int
		want         []string
	}{
		{"warnings pass", host + "  typo:\n", nil, 0, []string{
			"ok    libvirt: 2 of 2 VMs running", "ok    web, jolokia: 1 service\n", "ok    web, libvirt: CPU limit 1, 1024 MiB",
			"warn  old, libvirt: memory in use is unknown", "virsh dommemstat", "warn  typo, configuration: not on this host", "warn  db, configuration",
		}},
		{"a source fails", broken, nil, 1, []string{"FAIL  old, jmxproxy", "Install Tomcat's manager application", "1 of the sources failed"}},
		{"offline", broken, []string{"--offline"}, 0, []string{"ok    configuration"}},
		{"bad model", "training: {model: best}", nil, 1, []string{"training.model", "best"}},
		{"bad file", host + "peer: x\n", nil, 1, []string{"qosd.yml: line 4: peer: unknown setting"}},
	} {
		path := filepath.Join(t.TempDir(), "qosd.yml")
		if err := os.WriteFile(path, []byte(tc.config), 0o600); err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if status := run(t.Context(), append([]string{"check", "--config.file", path}, tc.flags...), &out, &out); status != tc.status {
			t.Errorf("%s: status %d\n%s", tc.name, status, &out)
		}
		for _, want := range tc.want {
			if !strings.Contains(out.String(), want) {
				t.Errorf("%s: want %q in\n%s", tc.name, want, &out)
			}
		}
	}
}
