/*
 * unit.h
 *	  What the suites share: TAP output, seeded random numbers and sample columns.
 */
#ifndef ZONED_UNIT_H
#define ZONED_UNIT_H

#include <stdio.h>

#include "codec/chunk.h"
#include "codec/kernels.h"
#include "host.h"

#define lengthof(array) (sizeof(array) / sizeof((array)[0]))

/* Each suite starts with a new arena, the same seed and the best kernels. */
extern Arena *arena;

extern bool ok(bool passed, const char *name, ...) __attribute__((format(printf, 2, 3)));
extern uint64_t random_u64(void);

static inline uint64_t
random_below(uint64_t limit)
{
	return random_u64() % limit;
}

/* Room for count items, and the slack that kernels need. */
#define new_array(type, count) ((type *) host_alloc(arena, sizeof(type) * (count) + BUFFER_SLACK))

/* A kind of column, and the encoding that a default chunk of it should get. */
typedef struct Sample
{
	const char *name;
	const char *encoding;
	double max_bits; /* per row */
	Lane lane;
	int64_t (*number)(uint32_t row);
	void (*string)(uint32_t row, ByteBuffer *text);
} Sample;

/* Ends with a NULL name. */
extern const Sample samples[];

extern const Sample *sample_named(const char *name);
extern Vector sample_vector(const Sample *sample, uint32_t count, int null_percent);

/* A chunk in a file of its own, and a decoder for it. */
typedef struct Stored
{
	MemorySource file;
	ByteBuffer chunk;
	uint32_t count;
	Segment segment;
	Decoder *decoder;
} Stored;

extern Stored *store(Encoder *encoder, EncoderMemo *memo, const Vector *values);

/* Opens the chunk with nothing read or counted yet. */
extern void reopen(Stored *stored);
extern const char *encoding_of(Stored *stored);

/* Whether a result has the selected values and keeps the promises of vector.h. */
extern bool same_values(const Vector *result, const Vector *values, const Selection *selection);

extern void test_bloom(void);
extern void test_bound_rows(void);
extern void test_chunks(void);
extern void test_damage(void);
extern void test_format(void);
extern void test_intern(void);
extern void test_kernels(void);
extern void test_page_cache(void);
extern void test_postings(void);
extern void test_reads(void);

#endif
