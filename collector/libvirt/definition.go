package libvirt

import (
	"cmp"
	"encoding/xml"
	"strings"
)

// definition is the little that we need of a domain's XML.
type definition struct {
	Title    string `xml:"title"`
	Metadata struct {
		QoSD struct {
			Children string `xml:",innerxml"`
		} `xml:"urn:qosd:1 qosd"`
		Instances []struct {
			XMLName xml.Name
			Name    string `xml:"name"`
		} `xml:"instance"`
	} `xml:"metadata"`
	VCPU struct {
		Most    int    `xml:",chardata"`
		Current int    `xml:"current,attr"`
		CPUSet  string `xml:"cpuset,attr"`
	} `xml:"vcpu"`
	CPUTune struct {
		Pins []struct {
			CPUSet string `xml:"cpuset,attr"`
		} `xml:"vcpupin"`
		Period       uint64  `xml:"period"`
		Quota        float64 `xml:"quota"`
		GlobalPeriod uint64  `xml:"global_period"`
		GlobalQuota  float64 `xml:"global_quota"`
	} `xml:"cputune"`
	Partition  string   `xml:"resource>partition"` // of its cgroup
	Disks      []disk   `xml:"devices>disk"`
	Interfaces []device `xml:"devices>interface>target"`
	Balloon    struct {
		Period float64 `xml:"period,attr"`
	} `xml:"devices>memballoon>stats"`

	pinned cpuSet
}

type device struct {
	Name string `xml:"dev,attr"`
}

type disk struct {
	Kind   string `xml:"device,attr"`
	Target device `xml:"target"`
	Driver struct {
		Name   string `xml:"name,attr"`
		Format string `xml:"type,attr"`
	} `xml:"driver"`
}

// removable drives may be empty, and then have no figures.
func (d disk) removable() bool { return d.Kind == "cdrom" || d.Kind == "floppy" }

// countedByXen reports whether Xen's driver has figures for the disk.
func (d disk) countedByXen() bool { return d.Driver.Name == "phy" && d.Driver.Format == "raw" }

func parseDefinition(text string) (definition, error) {
	var d definition
	err := xml.Unmarshal([]byte(text), &d)
	d.pinned = d.pinnedTo()
	return d, err
}

func (d definition) vcpusOnline() int { return cmp.Or(d.VCPU.Current, d.VCPU.Most) }

// title prefers OpenStack's name for the instance to the domain's own title.
func (d definition) title() string {
	for _, instance := range d.Metadata.Instances {
		if strings.HasPrefix(instance.XMLName.Space, "http://openstack.org/xmlns/libvirt/nova/") && instance.Name != "" {
			return instance.Name
		}
	}
	return d.Title
}

// cpuLimit returns the cores that the vCPUs may use under the domain's quotas.
func (d definition) cpuLimit(vcpus float64) float64 {
	const defaultPeriod = 100_000 // microseconds
	limit, tune := vcpus, d.CPUTune
	if tune.Quota > 0 {
		limit = min(limit, vcpus*tune.Quota/float64(cmp.Or(tune.Period, defaultPeriod)))
	}
	if tune.GlobalQuota > 0 {
		limit = min(limit, tune.GlobalQuota/float64(cmp.Or(tune.GlobalPeriod, defaultPeriod)))
	}
	return limit
}
