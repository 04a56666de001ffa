/*
 * buffer.c
 *	  Growable memory, and a bounds-checked cursor for parsing.
 */
#include "format/buffer.h"

void
buffer_grow(ByteBuffer *buffer, size_t capacity)
{
	char *data;

	capacity = max_u64(capacity, buffer->capacity + buffer->capacity / 2);
	data = host_alloc(buffer->arena, capacity + BUFFER_SLACK);
	if (buffer->data != NULL)
	{
		memcpy(data, buffer->data, buffer->len);
		clobber(buffer->data, buffer->capacity);
		host_free(buffer->arena, buffer->data);
	}
	buffer->data = data;
	buffer->capacity = capacity;
}

void
buffer_free(ByteBuffer *buffer)
{
	if (buffer->data != NULL)
	{
		clobber(buffer->data, buffer->capacity);
		host_free(buffer->arena, buffer->data);
	}
	*buffer = BUFFER_IN(buffer->arena);
}

void
buffer_put_varint(ByteBuffer *buffer, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		buffer_push(buffer, uint8_t, value | 0x80);
	buffer_push(buffer, uint8_t, value);
}

const char *
cursor_take(Cursor *cursor, size_t size)
{
	if (size > (size_t) (cursor->end - cursor->next))
		corrupt(cursor->source, "A segment ends in the middle of a field.");
	cursor->next += size;
	return cursor->next - size;
}

uint8_t
cursor_byte(Cursor *cursor)
{
	return *cursor_take(cursor, 1);
}

uint64_t
cursor_varint(Cursor *cursor)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64; shift += 7)
	{
		uint8_t byte = cursor_byte(cursor);

		value |= (uint64_t) (byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	corrupt(cursor->source, "A variable-length integer has more than 64 bits.");
}
