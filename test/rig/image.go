package rig

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// downloaded returns the directory that a script fills. It runs each version of the script once.
func (r *Rig) downloaded(ctx context.Context, name string) (string, error) {
	text, err := files.ReadFile("files/" + name + ".sh")
	if err != nil {
		return "", err
	}
	dir := r.cache(fmt.Sprintf("downloads/%s-%08x", name, crc32.ChecksumIEEE(text)))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	return dir, runScript(ctx, name+".sh", dir)
}

// image is the recipe of a guest's root file system, which lives in its memory.
type image struct {
	kind       string // the embedded directory that holds its /start, unless add writes that
	mib        int
	disk       bool                    // it has an empty disk, /dev/vda
	borrowsUsr bool                    // it mounts the host's /usr, which rules out migration
	add        func(root string) error // adds files that are not embedded; may be nil
}

// build writes vmlinuz and initrd to dir.
func (r *Rig) build(ctx context.Context, img image, dir string) error {
	kernel, err := r.downloaded(ctx, "kernel")
	if err != nil {
		return err
	}
	root := filepath.Join(dir, "root")
	for _, layer := range slices.Compact([]string{"guest", cmp.Or(img.kind, "guest")}) {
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
	if img.disk {
		if _, err := Run(ctx, dir, "truncate", "--size=256M", "disk"); err != nil {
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
