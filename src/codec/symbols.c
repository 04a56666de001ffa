/*
 * symbols.c
 *	  Turns text into codes, taking the longest symbol at each step.
 */
#include "codec/symbols.h"

/* A symbol is in the first tier whose prefix it fills, so earlier tiers give longer matches. */
static const int tier_prefix[SYMBOL_TIERS] = {8, 3, 2};

static inline uint32_t
bucket_of(uint64_t word, int tier)
{
	uint64_t prefix = word & (UINT64_MAX >> (64 - 8 * tier_prefix[tier]));

	return (prefix * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - SYMBOL_HASH_BITS);
}

void
symbols_build(SymbolTable *table, const Bytes *symbols, int count)
{
	table->count = count;
	memset(table->symbols, 0, sizeof(table->symbols));
	memset(table->buckets, SYMBOL_ESCAPE, sizeof(table->buckets));
	memset(table->singles, SYMBOL_ESCAPE, sizeof(table->singles));

	for (int code = 0; code < count; code++)
	{
		int len = symbols[code].len;
		int tier = 0;
		uint8_t *link;

		table->lengths[code] = len;
		memcpy(table->symbols[code], symbols[code].data, len);
		if (len == 1)
		{
			table->singles[(uint8_t) symbols[code].data[0]] = code;
			continue;
		}
		while (tier_prefix[tier] > len)
			tier++;
		link = &table->buckets[tier][bucket_of(load_u64(table->symbols[code]), tier)];
		while (*link != SYMBOL_ESCAPE && table->lengths[*link] >= len)
			link = &table->next[*link];
		table->next[code] = *link;
		*link = code;
	}
}

/* Whether the first len bytes are the same, where len is below eight only if is_short. */
static inline bool
same_start(const char *symbol, const char *text, size_t len, bool is_short)
{
	size_t last = len - 8;
	size_t second = min_u64(8, last);
	size_t third = min_u64(16, last);

	if (is_short)
		return (load_u64(symbol) ^ load_u64(text)) << (64 - 8 * len) == 0;

	/* Four words, overlapping as need be, cover any symbol without a branch. */
	return ((load_u64(symbol) ^ load_u64(text)) |
			(load_u64(symbol + second) ^ load_u64(text + second)) |
			(load_u64(symbol + third) ^ load_u64(text + third)) |
			(load_u64(symbol + last) ^ load_u64(text + last))) == 0;
}

static inline __attribute__((always_inline)) int
longest_match(const SymbolTable *table, const char *text, size_t len)
{
	uint64_t word = load_u64(text);

#pragma GCC unroll 4
	for (int tier = 0; tier < SYMBOL_TIERS; tier++)
	{
		int code = table->buckets[tier][bucket_of(word, tier)];

		for (; code != SYMBOL_ESCAPE; code = table->next[code])
			if (same_start(table->symbols[code], text, table->lengths[code],
						   tier_prefix[tier] < 8) &
				(table->lengths[code] <= len))
				return code;
	}
	return table->singles[word & 0xff];
}

int
symbols_match(const SymbolTable *table, const char *text, size_t len)
{
	return longest_match(table, text, len);
}

void
symbols_encode(const SymbolTable *table, const Text *text, Buffer *codes, int64_t *lengths)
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
