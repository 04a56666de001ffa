/*
 * host.h
 *	  What the format and the codecs need from the program around them.
 *
 * The server, zoned_inspect and the fuzzers each link their own version.  An
 * error does not return, so memory comes from arenas that the host frees.
 */
#ifndef ZONED_HOST_H
#define ZONED_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8
#error "zoned_fdw needs a 64-bit little-endian target"
#endif

/* In the server, a MemoryContext. */
typedef struct MemoryContextData Arena;

/* Some bytes of a file, and where to put them. */
typedef struct ReadRequest
{
	void *dest;
	size_t len;
	uint64_t offset;
} ReadRequest;

/* A file being read.  The host embeds it in a struct of its own. */
typedef struct Source
{
	const char *path;
	uint64_t size;
	uint64_t file_id;	 /* seeds the checksums; known once the footer is read */
	uint64_t bytes_read; /* checksums included */

	/* Fills every request, or fails.  A slow store can fetch several at once. */
	void (*read)(struct Source *source, const ReadRequest *requests, int count);

	/* Only for a slow store: says that some bytes will be read soon. */
	void (*prefetch)(struct Source *source, uint64_t offset, uint64_t len);

	/* Optional: where pages are kept, the file's number there, and how many more may be added. */
	struct PageCache *pages;
	uint64_t serial;
	uint64_t cacheable_pages;
	bool is_in_memory;	   /* mostly, so that a read takes no system call */
	uint64_t cached_reads; /* that it has served whole */

	/* Optional: may report a better cause for what looks like damage. */
	void (*before_failing)(struct Source *source);
} Source;

static inline void
source_read(Source *source, const ReadRequest *requests, int count)
{
	source->read(source, requests, count);
	for (int i = 0; i < count; i++)
		source->bytes_read += requests[i].len;
}

typedef enum Fault
{
	FAULT_DAMAGED,
	FAULT_EMPTY,
	FAULT_OTHER_FORMAT,
	FAULT_NEWER_VERSION
} Fault;

/* Completes 'file "name" ...'. */
static inline const char *
fault_phrase(Fault fault)
{
	static const char *const phrases[] = {"is a corrupt zoned file", "is empty",
										  "is not a zoned file",
										  "needs a newer release of zoned_fdw"};

	return phrases[fault];
}

extern void *host_alloc(Arena *arena, size_t size);
extern void host_free(Arena *arena, void *pointer);
extern void host_check_interrupts(void);

/*
 * Marks a size at which the code changes course, and which only large inputs reach.  A build with
 * CHECKS=1 lets tests lower it to anything from 1 up, by the setting "zoned_test.<name>".  The
 * random tests find the names by searching the sources.
 */
#ifdef ZONED_CHECKS
#define THRESHOLD(name, value) host_threshold("zoned_test." name, value)
extern uint32_t host_threshold(const char *setting, uint32_t value);
#else
#define THRESHOLD(name, value) ((uint32_t) (value))
#endif

/* For when a library's own allocation fails. */
extern _Noreturn void host_out_of_memory(void);

/* The detail is a sentence, and never holds a stored value. */
extern _Noreturn void host_fail(Source *source, Fault fault, const char *detail, ...)
	__attribute__((format(printf, 3, 4)));

#define corrupt(source, ...) host_fail(source, FAULT_DAMAGED, __VA_ARGS__)

#endif
