/*
 * test_intern.c
 *	  Values are numbered in order of first appearance, whatever their pattern.
 */
#include "codec/intern.h"
#include "unit.h"

typedef struct Pattern
{
	const char *name;
	uint32_t distinct;
	uint64_t base;
	uint64_t stride;
} Pattern;

static const Pattern patterns[] = {{"small", 1000, -500, 1},
								   {"lowest", 1000, INT64_MIN, 1},
								   {"highest", 1000, INT64_MAX, -1},
								   {"wrapping", 1000, INT64_MAX - 500, 1},
								   {"consecutive", 2000000, 1, 1},
								   {"hourly", 300000, 0, INT64_C(3600000000)},
								   {"high-bit", 300000, 0, UINT64_C(1) << 44},
								   {"scattered", 2000000, 0, UINT64_C(0xd1342543de82ef95)}};

/* Each batch has some new values in order, among repeats of earlier ones. */
static void
test_pattern(Interner *interner, const Pattern *pattern)
{
	uint32_t known = 0;
	bool right = true;

	interner_reset(interner);
	for (int batch = 0; known < pattern->distinct || batch < 20; batch++)
	{
		int64_t values[1000 + BUFFER_SLACK];
		uint32_t expected[1000];
		uint32_t ids[1000];
		uint32_t count = 1 + random_below(1000);

		for (size_t i = 0; i < count; i++)
		{
			expected[i] = i % 4 < 3 && known < pattern->distinct ? known++ : random_below(known);
			values[i] = pattern->base + expected[i] * pattern->stride;
		}
		right &= intern_int(interner, values[0]) == expected[0];
		intern_ints(interner, values, count, ids);
		right &= memcmp(ids, expected, count * sizeof(uint32_t)) == 0;
	}
	for (size_t id = 0; id < known; id++)
		right &= interner_ints(interner)[id] == pattern->base + id * pattern->stride;
	ok(right && interner_count(interner) == known, "%u %s integers are numbered in order", known,
	   pattern->name);
}

static void
test_strings(Interner *interner)
{
	Bytes probes[] = {{"", 0}, {"77", 2}, {"77\0", 3}, {"x", 1}, {"199999", 6}};
	Vector vector = {.count = lengthof(probes), .lane = LANE_BYTES, .bytes = probes};
	uint64_t bits = UINT64_MAX;
	bool right = true;

	interner_reset(interner);
	ok(interner_count(interner) == 0 && interner_size(interner) == 0, "a reset forgets everything");
	for (uint32_t i = 0; i < 400000; i++)
	{
		char text[16];
		uint32_t id = i % 200000;
		Bytes value = {text, id == 0 ? 0 : snprintf(text, sizeof(text), "%u", id)};

		right &=
			intern_bytes(interner, value) == id && bytes_equal(interner_bytes(interner, id), value);
	}
	ok(right && interner_count(interner) == 200000, "strings are numbered in order, and copied");
	interner_match(interner, &vector, &bits);
	ok(bits == 0x13, "strings are matched");
}

void
test_intern(void)
{
	Interner *interner = interner_create(arena);
	int64_t probes[] = {0, 5, INT64_MIN, -1};
	Vector vector = {.count = lengthof(probes), .ints = probes};
	uint64_t bits = UINT64_MAX;

	interner_match(interner, &vector, &bits);
	ok(bits == 0, "an empty interner matches nothing");
	intern_int(interner, INT64_MIN);
	intern_int(interner, 0);
	interner_match(interner, &vector, &bits);
	ok(bits == 0x5, "integers are matched");

	for (size_t i = 0; i < lengthof(patterns); i++)
		test_pattern(interner, &patterns[i]);
	test_strings(interner);
}
