/*
 * letter_case.c
 *	  The kernel for lower(), upper() and ILIKE.
 *
 * We change the case of ASCII letters ourselves, if PostgreSQL does the usual thing with them under
 * the collation.  It does not in Turkish, for one.  A row with any other character goes to
 * PostgreSQL's function.
 */
#include "postgres.h"

#include "compat.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "expr/kernel.h"
#include "expr/like.h"
#include "types/builder.h"

#define ASCII_CHARACTERS 127

typedef struct Folding
{
	MemoryContext memory;
	ValueType *type;
	FmgrInfo function;
	Datum argument;	  /* of ILIKE */
	Pattern *pattern; /* the same in lower case */
	OwnedVector folded;
	Builder *mixed; /* for a batch that is not all ASCII */
} Folding;

static inline void
fold_ascii(char *restrict to, const char *restrict from, size_t len, bool is_upper)
{
	char first = is_upper ? 'a' : 'A';
	size_t i = 0;

	/* The compiler makes vector instructions of a loop whose length it knows. */
	for (; i + 32 <= len; i += 32)
		for (size_t k = i; k < i + 32; k++)
			to[k] = (char) (from[k] ^ ((uint8) (from[k] - first) < 26 ? 0x20 : 0));
	for (; i < len; i++)
		to[i] = (char) (from[i] ^ ((uint8) (from[i] - first) < 26 ? 0x20 : 0));
}

static bool
folds_ascii_as_usual(Oid collation, bool is_upper)
{
	char all[ASCII_CHARACTERS];
	char usual[ASCII_CHARACTERS + 1] = {0};

	for (int i = 0; i < ASCII_CHARACTERS; i++)
		all[i] = (char) (i + 1);
	fold_ascii(usual, all, sizeof(all), is_upper);
	return strcmp(usual, (is_upper ? str_toupper : str_tolower)(all, sizeof(all), collation)) == 0;
}

static bool
prepare_folding(KernelCall *call, const Datum *arguments)
{
	Folding *folding = call->state = palloc0(sizeof(Folding));
	char *pattern;

	if (!OidIsValid(call->collation) ||
		!folds_ascii_as_usual(call->collation, call->variant == CASE_UPPER))
		return false;
	folding->memory = CurrentMemoryContext;
	folding->type = value_type_create(TEXTOID, -1, call->collation);
	folding->mixed = builder_create(folding->type);
	fmgr_info(call->function, &folding->function);
	if (call->nargs == 1)
		return true;

	folding->argument = PointerGetDatum(DatumGetTextPP(arguments[1]));
	pattern = TextDatumGetCString(folding->argument);
	if (!get_collation_isdeterministic(call->collation) ||
		!bytes_are_ascii((Bytes){pattern, strlen(pattern)}))
		return false;
	folding->pattern = pattern_from_like(CStringGetTextDatum(asc_tolower(pattern, strlen(pattern))),
										 call->collation);
	return folding->pattern != NULL;
}

/* Changes the case of ASCII letters alone.  *is_ascii says whether that was all there was. */
static Vector *
fold_rows(KernelCall *call, const Vector *input, bool *is_ascii)
{
	Folding *folding = call->state;
	Bytes *rows = owned_start(&folding->folded, folding->memory, LANE_BYTES, input->count);
	bool is_upper = call->variant == CASE_UPPER;
	size_t len = 0;
	char *next;

	for (uint32 i = 0; i < input->count; i++)
		len += input->bytes[i].len;
	next = buffer_scratch(&call->scratch, len);
	if (input->contiguous)
		fold_ascii(next, input->bytes[0].data, len, is_upper);
	for (uint32 i = 0; i < input->count; i++)
	{
		rows[i] = (Bytes){next, input->bytes[i].len};
		if (!input->contiguous)
			fold_ascii(next, input->bytes[i].data, rows[i].len, is_upper);
		next += rows[i].len;
	}
	folding->folded.vector.contiguous = true;
	folding->folded.vector.source = input->source;
	*is_ascii = bytes_are_ascii(contiguous_text(&folding->folded.vector));
	return &folding->folded.vector;
}

static bool
needs_postgres(const Vector *input, uint32 i, const uint64 *skip)
{
	CHECK_FOR_INTERRUPTS();
	return !(skip != NULL && bit_test(skip, i)) && !bytes_are_ascii(input->bytes[i]);
}

static const Vector *
change_case(KernelCall *call, const Vector *input, const uint64 *skip)
{
	Folding *folding = call->state;
	bool is_ascii;
	Vector *folded = fold_rows(call, input, &is_ascii);

	if (!is_ascii)
	{
		builder_reset(folding->mixed);
		for (uint32 i = 0; i < input->count; i++)
			if (needs_postgres(input, i, skip))
				builder_add(folding->mixed,
							FunctionCall1Coll(&folding->function, call->collation,
											  vector_datum(folding->type, input, i)));
			else
				builder_add_bytes(folding->mixed, folded->bytes[i]);
		*folded = *builder_finish(folding->mixed);
	}
	folded->nulls = skip;
	return folded;
}

static const Vector *
match_any_case(KernelCall *call, const Vector *input, const uint64 *skip)
{
	Folding *folding = call->state;
	int64 *values = owned_start(&call->result, call->memory, LANE_INT, input->count);
	uint64 bits[BATCH_WORDS];
	bool is_ascii;

	pattern_match(folding->pattern, folding->type, fold_rows(call, input, &is_ascii), bits);
	for (uint32 i = 0; i < input->count; i++)
		values[i] = bit_test(bits, i) == (call->variant == CASE_ILIKE);
	for (uint32 i = 0; !is_ascii && i < input->count; i++)
		if (needs_postgres(input, i, skip))
			values[i] = DatumGetBool(FunctionCall2Coll(&folding->function, call->collation,
													   vector_datum(folding->type, input, i),
													   folding->argument));
	call->result.vector.nulls = skip;
	return &call->result.vector;
}

static const Vector *
apply_folding(KernelCall *call, const Vector *const *inputs, const uint64 *skip)
{
	return (call->nargs == 1 ? change_case : match_any_case)(call, inputs[0], skip);
}

const Kernel letter_case_kernel = {
	.varying_argument = 0, .prepare = prepare_folding, .apply = apply_folding};
