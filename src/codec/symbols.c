/*
 * symbols.c
 *	  Turns text into codes, taking the longest symbol at each step.
 *
 * Symbols are hashed by a prefix.  Long ones often share their first eight
 * bytes, as paths do, so those only say how long a stem to hash: as much as the
 * shortest symbol that starts that way has.
 */
#include "codec/symbols.h"

/* A stem is hashed as its first word and its last. */
#define MIN_STEM 8
#define MAX_STEM 16

static inline uint32_t
bucket_of(uint64_t word)
{
	return (word * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - SYMBOL_HASH_BITS);
}

static inline uint32_t
stem_bucket(const char *text, int stem)
{
	return bucket_of(load_u64(text) ^ __builtin_bswap64(load_u64(text + stem - 8)) >> 1);
}

static uint8_t *
chain_for(SymbolTable *table, int code)
{
	const char *symbol = table->symbols[code];
	uint64_t word = load_u64(symbol);

	if (table->lengths[code] >= MIN_STEM)
		return &table->longs[stem_bucket(symbol, table->stems[bucket_of(word)])];
	if (table->lengths[code] >= 3)
		return &table->shorts[bucket_of(word & 0xffffff)];
	if (table->lengths[code] == 2)
		return &table->doubles[bucket_of(word)];
	return &table->singles[word];
}

void
symbols_build(SymbolTable *table, const Bytes *symbols, int count)
{
	memset(table, SYMBOL_ESCAPE, sizeof(*table));
	memset(table->symbols, 0, sizeof(table->symbols));
	memset(table->stems, 0, sizeof(table->stems));
	table->count = count;

	for (int code = 0; code < count; code++)
	{
		int len = symbols[code].len;
		uint8_t *stem;

		table->lengths[code] = len;
		memcpy(table->symbols[code], symbols[code].data, len);
		stem = &table->stems[bucket_of(load_u64(table->symbols[code]))];
		if (len >= MIN_STEM)
			*stem = min_u64(len, *stem > 0 ? *stem : MAX_STEM);
	}
	for (int code = 0; code < count; code++)
	{
		uint8_t *link = chain_for(table, code);

		while (*link != SYMBOL_ESCAPE && table->lengths[*link] >= table->lengths[code])
			link = &table->next[*link];
		table->next[code] = *link;
		*link = code;
	}
}

/* Four words, overlapping as need be, cover any long symbol without a branch. */
static inline bool
same_long(const char *symbol, const char *text, size_t len)
{
	size_t last = len - 8;
	size_t second = min_u64(8, last);
	size_t third = min_u64(16, last);

	return ((load_u64(symbol) ^ load_u64(text)) |
			(load_u64(symbol + second) ^ load_u64(text + second)) |
			(load_u64(symbol + third) ^ load_u64(text + third)) |
			(load_u64(symbol + last) ^ load_u64(text + last))) == 0;
}

static inline int
match_short(const SymbolTable *table, int code, uint64_t word, size_t len)
{
	for (; code != SYMBOL_ESCAPE; code = table->next[code])
		if ((load_u64(table->symbols[code]) ^ word) << (64 - 8 * table->lengths[code]) == 0 &&
			table->lengths[code] <= len)
			break;
	return code;
}

static inline __attribute__((always_inline)) int
longest_match(const SymbolTable *table, const char *text, size_t len)
{
	/* Nothing past the end may sway the choice, or equal input could give unequal files. */
	uint64_t word = load_u64(text) & (UINT64_MAX >> (64 - 8 * min_u64(len, 8)));
	int stem = len >= MIN_STEM ? table->stems[bucket_of(word)] : 0;
	int code =
		stem > 0 && (size_t) stem <= len ? table->longs[stem_bucket(text, stem)] : SYMBOL_ESCAPE;

	for (; code != SYMBOL_ESCAPE; code = table->next[code])
		if (table->lengths[code] <= len &&
			same_long(table->symbols[code], text, table->lengths[code]))
			return code;

	code = match_short(table, table->shorts[bucket_of(word & 0xffffff)], word, len);
	if (code == SYMBOL_ESCAPE)
		code = match_short(table, table->doubles[bucket_of(word & 0xffff)], word, len);
	return code != SYMBOL_ESCAPE ? code : table->singles[word & 0xff];
}

int
symbols_match(const SymbolTable *table, const char *text, size_t len)
{
	return longest_match(table, text, len);
}

void
symbols_encode(const SymbolTable *table, const Text *text, ByteBuffer *codes, int64_t *lengths)
{
	char *out = buffer_scratch(codes, 2 * text->size);
	const char *next = text->data;

	for (size_t i = 0; i < text->count; i++)
	{
		const char *end = next + text->lengths[i];
		const char *start = out;

		if (i % 1024 == 0)
			host_check_interrupts();
		while (next < end)
		{
			int code = longest_match(table, next, end - next);

			*out++ = code;
			if (code == SYMBOL_ESCAPE)
				*out++ = *next++;
			else
				next += table->lengths[code];
		}
		lengths[i] = out - start;
	}
	codes->len = out - codes->data;
}
