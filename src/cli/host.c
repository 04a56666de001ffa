/*
 * host.c
 *	  zoned_inspect's side of format/host.h.  It reads one file and exits, so it has no arenas.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/host.h"

static int descriptor;

static _Noreturn void
give_up(const char *path, const char *reason)
{
	fprintf(stderr, "zoned_inspect: could not read \"%s\": %s\n", path, reason);
	exit(EXIT_TROUBLE);
}

static void
read_file(Source *source, const ReadRequest *requests, int count)
{
	for (const ReadRequest *request = requests; request < requests + count; request++)
		for (size_t done = 0; done < request->len;)
		{
			ssize_t got = pread(descriptor, (char *) request->dest + done, request->len - done,
								(off_t) (request->offset + done));

			if (got < 0)
				give_up(source->path, strerror(errno));
			if (got == 0)
				corrupt(source, "It has become shorter than its footer says.");
			done += got;
		}
}

Source
open_source(const char *path)
{
	struct stat status;

	/* Opening a FIFO would wait for a writer. */
	descriptor = open(path, O_RDONLY | O_NONBLOCK);
	if (descriptor < 0 || fstat(descriptor, &status) != 0)
		give_up(path, strerror(errno));
	if (!S_ISREG(status.st_mode))
		give_up(path, S_ISDIR(status.st_mode) ? "it is a directory" : "it is not a regular file");
	return (Source){.path = path, .size = status.st_size, .read = read_file};
}

void
host_out_of_memory(void)
{
	fputs("zoned_inspect: out of memory\n", stderr);
	exit(EXIT_TROUBLE);
}

void *
host_alloc(Arena *arena, size_t size)
{
	void *memory = malloc(size + 1);

	if (memory == NULL)
		host_out_of_memory();
	return memory;
}

void
host_free(Arena *arena, void *pointer)
{
	free(pointer);
}

void
host_check_interrupts(void)
{
	/* A signal simply ends the program. */
}

#ifdef ZONED_CHECKS
uint32_t
host_threshold(const char *setting, uint32_t value)
{
	return value;
}
#endif

void
host_fail(Source *source, Fault fault, const char *detail, ...)
{
	va_list args;

	fprintf(stderr, "zoned_inspect: file \"%s\" %s\n", source->path, fault_phrase(fault));
	va_start(args, detail);
	vfprintf(stderr, detail, args);
	va_end(args);
	fputc('\n', stderr);
	exit(EXIT_BAD_FILE);
}
