//go:build !linux

package store

func (*records) release() {}
