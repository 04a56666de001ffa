/*
 * buffer.h
 *	  Growable memory, and a bounds-checked cursor for parsing.
 */
#ifndef ZONED_BUFFER_H
#define ZONED_BUFFER_H

#include <string.h>

#include "format/host.h"

/* Addressable bytes past the end of every buffer, so that kernels can work in whole registers. */
#define BUFFER_SLACK 128

typedef struct ByteBuffer
{
	Arena *arena;
	char *data;
	size_t len;
	size_t capacity;
} ByteBuffer;

#define BUFFER_IN(owner) ((ByteBuffer){.arena = (owner)})

extern void buffer_grow(ByteBuffer *buffer, size_t capacity);
extern void buffer_free(ByteBuffer *buffer);

/* In a build with checks, makes a pointer that was kept too long show, as PostgreSQL's own do. */
static inline void
clobber(void *data, size_t size)
{
#ifdef ZONED_CHECKS
	memset(data, 0x7F, size);
#endif
}

/* Returns room for size bytes, dropping the contents. */
static inline void *
buffer_scratch(ByteBuffer *buffer, size_t size)
{
	buffer->len = 0;
	if (size > buffer->capacity || buffer->data == NULL)
		buffer_grow(buffer, size);
	clobber(buffer->data, size);
	return buffer->data;
}

/* Lengthens the buffer, which may move, and returns the new part. */
static inline void *
buffer_extend(ByteBuffer *buffer, size_t size)
{
	if (buffer->len + size > buffer->capacity || buffer->data == NULL)
		buffer_grow(buffer, buffer->len + size);
	buffer->len += size;
	return buffer->data + buffer->len - size;
}

static inline void
buffer_append(ByteBuffer *buffer, const void *data, size_t size)
{
	memcpy(buffer_extend(buffer, size), data, size);
}

#define buffer_push(buffer, type, value) (*(type *) buffer_extend(buffer, sizeof(type)) = (value))
#define buffer_count(buffer, type) ((buffer)->len / sizeof(type))

extern void buffer_put_varint(ByteBuffer *buffer, uint64_t value);

typedef struct Cursor
{
	Source *source;
	const char *next;
	const char *end;
} Cursor;

#define MAX_VARINT_BYTES 10

/* Each reports corruption rather than pass the end. */
extern const char *cursor_take(Cursor *cursor, size_t size);
extern uint8_t cursor_byte(Cursor *cursor);
extern uint64_t cursor_varint(Cursor *cursor);

static inline uint64_t
load_u64(const void *from)
{
	uint64_t value;

	memcpy(&value, from, sizeof(value));
	return value;
}

static inline uint32_t
load_u32(const void *from)
{
	uint32_t value;

	memcpy(&value, from, sizeof(value));
	return value;
}

static inline uint64_t
min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t
max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

#endif
