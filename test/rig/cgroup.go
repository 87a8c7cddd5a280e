package rig

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const cgroupRoot = "/sys/fs/cgroup"

// makePartition makes the cgroup for a host's guests in each hierarchy that
// libvirt uses. It returns libvirt's name for it, or nothing if the machine gives it no CPU controller.
// The guests get a hundred times the usual weight, so that the machine's other work steals little from them.
func (r *Rig) makePartition(host string) string {
	name := "/" + filepath.Base(r.Dir) + "-" + host + ".partition"
	mounts, cpu, weightFile, weight := []string{"cpu", "cpuacct", "unified"}, "cpu", "cpu.shares", "102400"
	if _, err := os.Stat(cgroupRoot + "/cgroup.controllers"); err == nil { // cgroup v2 alone
		mounts, cpu, weightFile, weight = []string{""}, "", "cpu.weight", "10000"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, mount := range mounts {
		if dir := filepath.Join(cgroupRoot, mount, name); os.Mkdir(dir, 0o755) == nil {
			r.cgroups = append(r.cgroups, dir)
		}
	}
	if os.WriteFile(filepath.Join(cgroupRoot, cpu, name, weightFile), []byte(weight), 0o644) != nil {
		return ""
	}
	return name
}

// removeCgroups waits for the guests to leave them.
func (r *Rig) removeCgroups() error {
	var dirs []string
	for _, top := range r.cgroups {
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error { // what it misses fails below
			if err == nil && entry.IsDir() {
				dirs = append(dirs, path)
			}
			return nil
		})
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	return Await(ctx, func(context.Context) error {
		for _, dir := range slices.Backward(dirs) {
			if err := os.Remove(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
}
