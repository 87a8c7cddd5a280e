// Package queueing holds the analytical models: a VM that serves several
// classes of requests, and the two models for tables.
//
// A VM is an open network. A request waits for a thread, and holds it while it
// visits the stations (the VM's vCPUs, those of the VMs depended on, a pool of
// connections, disks) and waits on anything else. Calibrate fits the network to a
// window of measurements and learns the wait that no station explains. VM.Solve
// answers for any workload and limits, for the engine and for what-if alike.
// More load never gives a shorter felt response time, and more vCPUs or threads never a longer one.
package queueing
