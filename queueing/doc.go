// Package queueing holds the analytical models: a VM that serves several
// classes of requests, and the two models for tables.
//
// A VM is an open network. A request waits for a thread, and holds it while it
// uses the VM's vCPUs, uses those of the VMs depended on, and waits on anything
// else. Calibrate fits the network to a window of measurements, and VM.Solve
// answers for any workload and limits. More load never gives a shorter felt
// response time, and more vCPUs or threads never a longer one.
package queueing
