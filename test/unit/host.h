/*
 * host.h
 *	  A host for tests and fuzzers: files lie in memory, and errors can be caught.
 */
#ifndef ZONED_TEST_HOST_H
#define ZONED_TEST_HOST_H

#include <setjmp.h>

#include "format/host.h"

typedef struct MemorySource
{
	Source source;
	const char *data;
	uint64_t reads;
} MemorySource;

/* The read function of such a source. */
extern void memory_read(Source *source, const ReadRequest *requests, int count);

/* Where host_fail() jumps.  If NULL, it ends the program. */
extern jmp_buf *host_catcher;
extern char host_detail[256];

extern Arena *arena_create(void);
extern void arena_destroy(Arena *arena);

/* All that was ever asked of the arena. */
extern size_t arena_allocated(const Arena *arena);

#endif
