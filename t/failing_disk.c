/*
 * failing_disk.c
 *	  Preloaded into a test's server, to make the disk fail under directories of certain names.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Room for a file's first write, but not for all of it. */
#define DISK_BYTES (1 << 20)

static bool
fails(int fd, const char *pattern, int error)
{
	char link[64];
	char path[PATH_MAX] = "";

	(void) snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 2) < 0)
		return false;
	path[strlen(path)] = '$';
	if (strstr(path, pattern) == NULL)
		return false;
	errno = error;
	return true;
}

ssize_t
pwritev(int fd, const struct iovec *iovec, int count, off_t offset)
{
	if (offset >= DISK_BYTES && fails(fd, "/full/", ENOSPC))
		return -1;
	return syscall(SYS_pwritev, fd, iovec, count, offset, 0);
}

ssize_t
pwrite(int fd, const void *buf, size_t n, off_t offset)
{
	return pwritev(fd, &(struct iovec){(void *) buf, n}, 1, offset);
}

int
fsync(int fd)
{
	return fails(fd, "/file_sync/", EIO) || fails(fd, "/directory_sync$", EIO) ? -1 : 0;
}

/* As NFS may, these take effect and then report a failure. */
static int
report_lost_reply(long result, const char *path)
{
	if (result != 0 || strstr(path, "/lost_reply/") == NULL)
		return (int) result;
	errno = EIO;
	return -1;
}

int
link(const char *from, const char *to)
{
	return report_lost_reply(linkat(AT_FDCWD, from, AT_FDCWD, to, 0), to);
}

int
rename(const char *old, const char *new)
{
	return report_lost_reply(renameat(AT_FDCWD, old, AT_FDCWD, new), new);
}
