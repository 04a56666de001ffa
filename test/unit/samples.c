/*
 * samples.c
 *	  Columns that between them call for every encoding.
 */
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "unit.h"

#define NUMBER(name, expression)                                                                   \
	static int64_t name(uint32_t row)                                                              \
	{                                                                                              \
		return expression;                                                                         \
	}
#define FLOAT(name, expression) NUMBER(name, float_to_key(expression))

static const double odd_floats[] = {NAN, INFINITY, -INFINITY, -0.0, 5e-324, 1.7e308, M_PI};

NUMBER(same_int, INT64_MIN)
NUMBER(small_ints, (int64_t) random_below(1 << 20) - 500000)
NUMBER(any_ints, row < 2 ? INT64_MAX + (uint64_t) row : random_u64())
NUMBER(minutes, INT64_C(800000000000000) + random_below(1 << 18) * 60000000)
NUMBER(serial, INT64_C(5000000000) + row)
NUMBER(countdown, INT64_MAX - row * INT64_C(7) / 3 - random_below(3))
NUMBER(steep, INT64_MIN + row * (UINT64_C(1) << 50) + random_below(200))
NUMBER(late_times, row *INT64_C(250000) - random_below(5000000))
NUMBER(runs, (row / 12 * UINT64_C(0x9e3779b97f4a7c15)) >> 24)
NUMBER(few_ints, (random_below(10) * UINT64_C(0x9e3779b97f4a7c15)) >> 1)
NUMBER(few_in_runs, (row / 300 % 5) * (row / 300 % 5) * 1001 + row / 300 % 2)
NUMBER(many_ints, (random_below(1000) * UINT64_C(0x9e3779b97f4a7c15)) >> 1)
NUMBER(rare_infinity, row % 500 == 0 ? INT64_MAX + (uint64_t) (row % 1000 == 0) : late_times(row))
NUMBER(much_infinity, random_below(3) == 0 ? INT64_MAX : small_ints(row))
FLOAT(prices, small_ints(row) / 100.0)
FLOAT(odd_prices, row % 100 == 0 ? odd_floats[row / 100 % 7] : small_ints(row) / 1000.0)
FLOAT(single_prices, (float) (random_below(1 << 16) / 100.0))
FLOAT(any_singles, (float) ldexp(small_ints(row), (int) random_below(200) - 100))
FLOAT(any_doubles, key_to_float(random_u64()))
FLOAT(few_floats, odd_floats[random_below(7)])

static void __attribute__((format(printf, 2, 3))) print(ByteBuffer *text, const char *format, ...)
{
	char line[200];
	va_list args;

	va_start(args, format);
	buffer_append(text, line, vsnprintf(line, sizeof(line), format, args));
	va_end(args);
}

static int
pick(int limit)
{
	return random_below(limit);
}

static void
empty_string(uint32_t row, ByteBuffer *text)
{
	buffer_extend(text, 0);
}

static void
same_string(uint32_t row, ByteBuffer *text)
{
	print(text, "always the same");
}

static void
few_strings(uint32_t row, ByteBuffer *text)
{
	static const char *const words[] = {"", "north", "south", "east", "west", "n", "northwest"};

	print(text, "%s", words[pick(7)]);
}

static void
uuids(uint32_t row, ByteBuffer *text)
{
	uint64_t halves[2] = {random_u64(), random_u64()};

	buffer_append(text, halves, sizeof(halves));
}

static void
repeated_uuids(uint32_t row, ByteBuffer *text)
{
	uint64_t half = (random_below(2000) + 1) * UINT64_C(0x9e3779b97f4a7c15);
	uint64_t halves[2] = {half, half * half};

	buffer_append(text, halves, sizeof(halves));
}

static void
noise(uint32_t row, ByteBuffer *text)
{
	for (int len = pick(32); len > 0; len--)
		buffer_push(text, uint8_t, random_u64());
}

static void
log_lines(uint32_t row, ByteBuffer *text)
{
	static const char *const phrases[] = {"checkpoint complete: wrote buffers ",
										  "automatic vacuum of table number ", "slow query ", ""};

	print(text, "%s", phrases[pick(4)]);
	print(text, "%d", pick(1000000));

	/* Bytes too rare for a symbol, the escape code among them. */
	if (pick(200) == 0)
		buffer_push(text, uint8_t, 255 - pick(100));
}

static void
repeated_paths(uint32_t row, ByteBuffer *text)
{
	print(text, "/var/spool/outgoing/%d.eml", pick(1500) * 7919);
}

static void
documents(uint32_t row, ByteBuffer *text)
{
	for (int field = 0; field < 12; field++)
		print(text, "\"%016llx\": \"%016llx\", ", (field + 1) * 0x9e3779b97f4a7c15ULL,
			  (row / 16 * 12 + field) * 0xd1342543de82ef95ULL);
	print(text, "%d", pick(100000));
}

const Sample samples[] = {
	{"same_int", "constant", 0.03, LANE_INT, same_int},
	{"small_ints", "packed", 20.1, LANE_INT, small_ints},
	{"small_decimals", "packed", 20.1, LANE_DECIMAL, small_ints},
	{"any_ints", "packed", 64.1, LANE_INT, any_ints},
	{"minutes", "packed", 18.1, LANE_INT, minutes},
	{"serial", "line", 0.03, LANE_INT, serial},
	{"countdown", "line", 3.1, LANE_INT, countdown},
	{"steep", "line", 8.1, LANE_INT, steep},
	{"late_times", "line", 23.1, LANE_INT, late_times},
	{"runs", "runs", 3.5, LANE_INT, runs},
	{"few_ints", "dictionary(packed)", 4.2, LANE_INT, few_ints},
	{"few_in_runs", "runs+dictionary(packed)", 0.1, LANE_INT, few_in_runs},
	{"many_ints", "dictionary(packed)", 18, LANE_INT, many_ints},
	{"rare_infinity", "patched+line", 23.2, LANE_INT, rare_infinity},
	{"much_infinity", "patched+packed", 24, LANE_INT, much_infinity},
	{"prices", "decimal", 20.1, LANE_FLOAT, prices},
	{"odd_prices", "patched+decimal", 21, LANE_FLOAT, odd_prices},
	{"single_prices", "decimal", 16.1, LANE_FLOAT, single_prices},
	{"any_singles", "single", 32.1, LANE_FLOAT, any_singles},
	{"any_doubles", "packed", 64.1, LANE_FLOAT, any_doubles},
	{"few_floats", "dictionary(packed)", 3.1, LANE_FLOAT, few_floats},
	{"empty_string", "constant", 0.03, LANE_BYTES, NULL, empty_string},
	{"same_string", "constant", 0.03, LANE_BYTES, NULL, same_string},
	{"few_strings", "dictionary(plain)", 3.1, LANE_BYTES, NULL, few_strings},
	{"uuids", "plain", 128.02, LANE_BYTES, NULL, uuids},
	{"repeated_uuids", "dictionary(plain)", 43, LANE_BYTES, NULL, repeated_uuids},
	{"noise", "plain", 132, LANE_BYTES, NULL, noise},
	{"log_lines", "symbols", 40, LANE_BYTES, NULL, log_lines},
	{"repeated_paths", "dictionary(symbols)", 22, LANE_BYTES, NULL, repeated_paths},
	{"documents", "zstd", 170, LANE_BYTES, NULL, documents},
	{NULL}};

const Sample *
sample_named(const char *name)
{
	for (const Sample *sample = samples; sample->name != NULL; sample++)
		if (strcmp(sample->name, name) == 0)
			return sample;
	abort();
}

Vector
sample_vector(const Sample *sample, uint32_t count, int null_percent)
{
	Vector vector = {.count = count, .lane = sample->lane};
	uint64_t *nulls = new_array(uint64_t, BITMAP_WORDS(count));

	memset(nulls, 0, BITMAP_WORDS(count) * sizeof(uint64_t));
	for (uint32_t row = 0; row < count && null_percent > 0; row++)
		if (pick(100) < null_percent)
			bit_set(nulls, row);
	vector.nulls = null_percent > 0 ? nulls : NULL;
	vector.scale = sample->lane == LANE_DECIMAL ? MAX_DECIMAL_SCALE : 0;

	if (sample->lane == LANE_BYTES)
	{
		Bytes *bytes = new_array(Bytes, count);
		ByteBuffer text = BUFFER_IN(arena);

		buffer_scratch(&text, 0);
		for (uint32_t row = 0; row < count; row++)
		{
			size_t start = text.len;

			if (!bit_test(nulls, row))
				sample->string(row, &text);
			bytes[row].len = text.len - start;
		}
		for (size_t row = 0, at = 0; row < count; at += bytes[row++].len)
			bytes[row].data = text.data + at;
		vector.bytes = bytes;
		vector.contiguous = true;
	}
	else
	{
		int64_t *ints = new_array(int64_t, count);

		for (uint32_t row = 0; row < count; row++)
			ints[row] = bit_test(nulls, row) ? 0 : sample->number(row);
		vector.ints = ints;
	}
	return vector;
}
