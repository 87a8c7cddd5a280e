package store

import "golang.org/x/sys/unix"

// release unmaps the pages that reading has touched, which would otherwise count
// towards the process's resident size until the whole file did. They stay in
// the page cache. It is only advice, so a failure changes nothing.
func (r *records) release() {
	tx := r.bucket.Tx()
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
}
