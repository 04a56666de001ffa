/*
 * host.c
 *	  A host for tests and fuzzers.
 *
 * Each allocation is a malloc() of its own, so that sanitizers see its bounds.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

/* Three words, so that memory is aligned as palloc() aligns it and no better. */
typedef struct Block
{
	struct Block *previous;
	struct Block *next;
	size_t size;
} Block;

/* The head of a ring of blocks, whose size is the running total. */
struct MemoryContextData
{
	Block ring;
};

/* Fresh memory starts with this much junk, to show up code that counts on zeroes. */
#define JUNK_BYTES 16384

jmp_buf *host_catcher;
char host_detail[256];

static void *
allocate(size_t size)
{
	void *memory = malloc(size);

	if (memory == NULL)
		abort();
	return memset(memory, 0xa5, size < JUNK_BYTES ? size : JUNK_BYTES);
}

Arena *
arena_create(void)
{
	Arena *arena = allocate(sizeof(Arena));

	arena->ring = (Block){&arena->ring, &arena->ring, 0};
	return arena;
}

void
arena_destroy(Arena *arena)
{
	for (Block *block = arena->ring.next, *next; block != &arena->ring; block = next)
	{
		next = block->next;
		free(block);
	}
	free(arena);
}

size_t
arena_allocated(const Arena *arena)
{
	return arena->ring.size;
}

void *
host_alloc(Arena *arena, size_t size)
{
	Block *block = allocate(sizeof(Block) + size);

	*block = (Block){&arena->ring, arena->ring.next, size};
	block->previous->next = block->next->previous = block;
	arena->ring.size += size;
	return block + 1;
}

void
host_free(Arena *arena, void *pointer)
{
	Block *block = (Block *) pointer - 1;

	block->previous->next = block->next;
	block->next->previous = block->previous;
	free(block);
}

void
host_out_of_memory(void)
{
	abort();
}

void
host_check_interrupts(void)
{
	/* Nothing interrupts a test. */
}

void
memory_read(Source *source, const ReadRequest *requests, int count)
{
	MemorySource *memory = (MemorySource *) source;

	for (const ReadRequest *request = requests; request < requests + count; request++)
	{
		if (request->offset > source->size || request->len > source->size - request->offset)
			corrupt(source, "A read goes beyond the end of the file.");
		memcpy(request->dest, memory->data + request->offset, request->len);
		memory->reads++;
	}
}

void
host_fail(Source *source, Fault fault, const char *detail, ...)
{
	va_list args;

	va_start(args, detail);
	vsnprintf(host_detail, sizeof(host_detail), detail, args);
	va_end(args);
	if (host_catcher != NULL)
		longjmp(*host_catcher, 1);
	printf("Bail out! %s\n", host_detail);
	exit(1);
}
