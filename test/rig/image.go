package rig

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
)

// kernel returns the directory of the guests' kernel and modules, which it downloads once.
func (r *Rig) kernel(ctx context.Context) (string, error) {
	dir := r.cache("kernel")
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	return dir, runScript(ctx, "kernel.sh", dir)
}

// image is the recipe of a guest's root file system, which lives in its memory.
type image struct {
	kind       string // the embedded directory that holds its /start
	mib        int
	borrowsUsr bool                    // it mounts the host's /usr, which rules out migration
	add        func(root string) error // adds files that are not embedded; may be nil
}

// build writes vmlinuz and initrd to dir.
func (r *Rig) build(ctx context.Context, img image, dir string) error {
	kernel, err := r.kernel(ctx)
	if err != nil {
		return err
	}
	root := filepath.Join(dir, "root")
	for _, layer := range []string{"guest", img.kind} {
		sub, err := fs.Sub(files, "files/"+layer)
		if err != nil {
			return err
		}
		if err := os.CopyFS(root, sub); err != nil {
			return err
		}
	}
	if img.add != nil {
		if err := img.add(root); err != nil {
			return err
		}
	}
	return runScript(ctx, "initrd.sh", kernel, dir)
}

func runScript(ctx context.Context, name string, args ...string) error {
	argv, err := script(name, args...)
	if err == nil {
		_, err = Run(ctx, "", argv[0], argv[1:]...)
	}
	return err
}
