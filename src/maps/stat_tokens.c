/*
 * stat_tokens.c
 *	  tokens: a Bloom filter of the keys that a GIN operator class extracts.
 *
 * This prunes for searches inside values, such as LIKE '%word%' or jsonb's @>.  GIN operator
 * classes already know how to split a value into keys, and which keys a query needs.  We put the
 * keys of all a zone's values into one filter.
 *
 * To test a zone, we treat it as one indexed item.  Each key of the query is "false" if the filter
 * lacks it, and otherwise "maybe".  If the class's consistent function then says false, no row can
 * match.  Not every class is sound when used like this, so we allow only those whose code we have
 * checked.
 */
#include "postgres.h"

#include "compat.h"

#include "access/gin.h"
#include "access/htup_details.h"
#include "catalog/dependency.h"
#include "catalog/pg_am.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_opclass.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "expr/functions.h"
#include "maps/zone_map.h"
#include "types/traits.h"

#define TRIGRAM_CLASS "gin_trgm_ops"

/* The letters that may stand in "(?...)" at the start of a regular expression. */
#define REGEX_OPTIONS "bceimnpqstwx"

/* Within brackets, these stand for themselves and have no other case. */
#define CASELESS_CHARACTERS " 0123456789!\"#$%&'()*+,./:;<=>?@_`{|}~"

/* A hash added to the filter of a zone whose text is not all ASCII.  Any constant would do. */
#define NON_ASCII_TOKEN UINT64CONST(0x6e6f6e2d61736369)

/* The memory for remembering a zone's values, so that repeated ones are not split again. */
#define SEEN_BYTES THRESHOLD("seen_bytes", 1 << 20)

/* The share of zones that the planner expects a search to read.  People look for rare things. */
#define ASSUMED_HIT_RATE 0.02

/* The first that suits a column is its default. */
static const char *const allowed_classes[] = {TRIGRAM_CLASS, "jsonb_ops", "jsonb_path_ops",
											  "array_ops", "tsvector_ops"};

typedef struct TokenClass
{
	bool is_trigram;
	Oid family;
	Oid input_type;
	Oid collation;
	Hasher *hasher; /* of keys */
	char *basis;
} TokenClass;

typedef struct TokenCollector
{
	Collector base;
	const ValueType *type;
	TokenClass *opclass;
	FmgrInfo extract;
	Interner *seen;
} TokenCollector;

typedef struct TokenQuery
{
	bool usable;
	bool ascii_only; /* sound only for zones of ASCII text */
	int strategy;
	Oid collation;
	FmgrInfo consistent;
	int32 nkeys;
	Datum *keys;
	bool *nulls;
	bool *partial;
	Pointer *extra;
	uint64 *hashes;
} TokenQuery;

static Oid
class_function(const TokenClass *opclass, int16 number)
{
	return get_opfamily_proc(opclass->family, opclass->input_type, opclass->input_type, number);
}

/* Finds a built-in class, or pg_trgm's.  The search path might find a user's of the same name. */
static Form_pg_opclass
find_class(const char *name)
{
	CatCList *candidates =
		SearchSysCacheList2(CLAAMNAMENSP, ObjectIdGetDatum(GIN_AM_OID), CStringGetDatum(name));
	Form_pg_opclass found = NULL;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_opclass form = (Form_pg_opclass) GETSTRUCT(&candidates->members[i]->tuple);
		Oid owner = form->oid < FirstNormalObjectId
						? InvalidOid
						: getExtensionOfObject(OperatorClassRelationId, form->oid);

		if (form->oid < FirstNormalObjectId ||
			(OidIsValid(owner) && strcmp(get_extension_name(owner), "pg_trgm") == 0))
			found = memcpy(palloc(sizeof(*form)), form, sizeof(*form));
	}
	ReleaseCatCacheList(candidates);
	return found;
}

/* NULL if the class is not installed, or does not suit the type. */
static TokenClass *
open_class(const char *name, const ValueType *type, Oid collation)
{
	Form_pg_opclass form = find_class(name);
	TokenClass *opclass = palloc0(sizeof(TokenClass));
	Oid key_type;

	if (form == NULL)
		return NULL;
	opclass->is_trigram = strcmp(name, TRIGRAM_CLASS) == 0;
	if (opclass->is_trigram ? type->oid != TEXTOID && type->oid != VARCHAROID
							: !IsBinaryCoercible(type->oid, form->opcintype))
		return NULL;

	opclass->family = form->opcfamily;
	opclass->input_type = form->opcintype;
	opclass->collation = OidIsValid(collation) ? collation : DEFAULT_COLLATION_OID;
	key_type = form->opckeytype == ANYELEMENTOID ? get_element_type(type->oid) : form->opckeytype;
	if (form->opckeytype != ANYELEMENTOID)
		collation = C_COLLATION_OID;
	opclass->hasher = hasher_create(value_type_create(key_type, -1, collation), collation);
	if (opclass->hasher->basis == NULL)
		return NULL;

	/* An array's keys are its elements.  Other classes may change theirs in a new version. */
	opclass->basis = psprintf("%s %s", name, opclass->hasher->basis);
	if (form->opckeytype != ANYELEMENTOID)
		opclass->basis = psprintf("%s major %s", opclass->basis, PG_MAJORVERSION);
	if (opclass->is_trigram)
		opclass->basis =
			psprintf("%s pg_trgm %s %s", opclass->basis,
					 function_extension_version(class_function(opclass, GIN_EXTRACTVALUE_PROC)),
					 collation_signature(DEFAULT_COLLATION_OID));
	return opclass;
}

bool
is_token_class(const char *name)
{
	for (size_t i = 0; i < lengthof(allowed_classes); i++)
		if (strcmp(name, allowed_classes[i]) == 0)
			return true;
	return false;
}

static const char *
check_class_name(const char *name)
{
	const char *dot = strrchr(name, '.');

	for (size_t i = 0; i < lengthof(allowed_classes); i++)
		if (pg_strcasecmp(dot ? dot + 1 : name, allowed_classes[i]) == 0)
			return allowed_classes[i];

	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("operator class \"%s\" cannot be used for tokens", name),
		errhint(
			"Valid classes are gin_trgm_ops, jsonb_ops, jsonb_path_ops, array_ops and tsvector_ops."));
}

static void
require_class(const ValueType *column, const OptionValue *options)
{
	const char *wanted = options[0].name ? check_class_name(options[0].name) : NULL;

	if ((wanted ? wanted == allowed_classes[0] : column->form == FORM_STRING) &&
		find_class(TRIGRAM_CLASS) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("operator class \"%s\" needs the extension pg_trgm", TRIGRAM_CLASS),
				errhint("Run CREATE EXTENSION pg_trgm first."));
}

static List *
collectors_for_tokens(const ValueType *column, const OptionValue *options)
{
	const char *wanted = options[0].name ? check_class_name(options[0].name) : NULL;
	TokenClass *opclass = NULL;
	TokenCollector *collector;

	for (size_t i = 0; opclass == NULL && i < lengthof(allowed_classes); i++)
		if (wanted == NULL || wanted == allowed_classes[i])
			opclass = open_class(allowed_classes[i], column, column->collation);
	if (opclass == NULL)
		return NIL;

	collector = bloom_collector_create(&tokens_kind, sizeof(TokenCollector), opclass->basis,
									   options[1].number);
	collector->type = column;
	collector->opclass = opclass;
	collector->seen = interner_create(CurrentMemoryContext);
	fmgr_info(class_function(opclass, GIN_EXTRACTVALUE_PROC), &collector->extract);
	return list_make1(collector);
}

static void
extract_tokens(TokenCollector *collector, Datum value)
{
	int32 count = 0;
	bool *nulls = NULL;
	Datum *keys = (Datum *) DatumGetPointer(
		FunctionCall3Coll(&collector->extract, collector->opclass->collation, value,
						  PointerGetDatum(&count), PointerGetDatum(&nulls)));

	for (int32 i = 0; i < count; i++)
		if (nulls == NULL || !nulls[i])
			collector_add_hash(&collector->base, hash_datum(collector->opclass->hasher, keys[i]));
}

static void
add_tokens(Collector *base, Slice *slice)
{
	TokenCollector *collector = (TokenCollector *) base;
	const Vector *values = slice_distinct(slice);
	MemoryContext per_value =
		AllocSetContextCreate(CurrentMemoryContext, "zoned tokens", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(per_value);

	for (uint32 row = 0; row < values->count; row++)
	{
		Bytes value = values->bytes[row];
		uint32 known;

		CHECK_FOR_INTERRUPTS();
		if (interner_size(collector->seen) > SEEN_BYTES)
			interner_reset(collector->seen);
		known = interner_count(collector->seen);
		if (value.len < SEEN_BYTES && intern_bytes(collector->seen, value) < known)
			continue;

		if (collector->opclass->is_trigram && !bytes_are_ascii(value))
			collector_add_hash(base, NON_ASCII_TOKEN);
		extract_tokens(collector, vector_datum(collector->type, values, row));
		MemoryContextReset(per_value);
	}
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(per_value);
}

static void
finish_tokens(Collector *collector, Builder *out)
{
	interner_reset(((TokenCollector *) collector)->seen);
}

/* The class that wrote a statistic, if it is the same here and has the leaf's operator. */
static TokenClass *
class_for(Statistic *statistic, Leaf *leaf)
{
	const char *basis = statistic->descriptor->basis;
	TokenClass *opclass = NULL;

	if (!OidIsValid(leaf->condition->opno) || leaf->condition->is_list ||
		OidIsValid(leaf->condition->cast) || leaf->condition->rising != NULL)
		return NULL;
	for (size_t i = 0; i < lengthof(allowed_classes); i++)
		if (strncmp(basis, allowed_classes[i], strlen(allowed_classes[i])) == 0)
			opclass =
				open_class(allowed_classes[i], leaf->condition->type, leaf->condition->collation);

	if (opclass == NULL || strcmp(opclass->basis, basis) != 0 ||
		!op_in_opfamily(leaf->condition->opno, opclass->family))
		return NULL;

	/* Similarity is left out: it depends on how many keys an item has, and on a setting. */
	if (opclass->is_trigram && (get_opcode(leaf->condition->opno) >= FirstNormalObjectId ||
								!get_collation_isdeterministic(opclass->collation)))
		return NULL;
	return opclass;
}

static bool
tokens_apply(Statistic *statistic, Leaf *leaf)
{
	return class_for(statistic, leaf) != NULL;
}

static PatternSyntax
syntax_of(const Leaf *leaf)
{
	return known_function(get_opcode(leaf->condition->opno))->syntax;
}

/* Are "I" and "i" each other's upper and lower case?  In Turkish they are not. */
static bool
folds_i_as_ascii(Oid collation)
{
	return strcmp(str_tolower("I", 1, collation), "i") == 0 &&
		   strcmp(str_toupper("i", 1, collation), "I") == 0;
}

/*
 * pg_trgm folds case by the database's locale, whatever the operator's collation.
 * Unless the two are the same libc locale they agree only on ASCII, and in Turkish
 * not even on that.
 */
static void
check_case_folding(TokenQuery *query, Leaf *leaf)
{
	const char *database = collation_signature(DEFAULT_COLLATION_OID);
	bool exact_case = syntax_of(leaf) == SYNTAX_LIKE || syntax_of(leaf) == SYNTAX_NONE;

	if (database[0] == COLLPROVIDER_LIBC &&
		(exact_case || strcmp(database, collation_signature(query->collation)) == 0))
		return;
	query->ascii_only = true;
	query->usable = bytes_are_ascii(datum_to_bytes(leaf->condition->type, leaf->matcher->value)) &&
					folds_i_as_ascii(query->collation) && folds_i_as_ascii(DEFAULT_COLLATION_OID);
}

/* Does a bracket such as [^a-z] leave out anything that might be a letter? */
static bool
has_negated_letters(const char *pattern)
{
	while ((pattern = strstr(pattern, "[^")) != NULL)
	{
		size_t len = strspn(pattern += 2, CASELESS_CHARACTERS);

		if (len == 0 || pattern[len] != ']')
			return true;
	}
	return false;
}

/*
 * pg_trgm compiles a regular expression without regard to case, and expects that to match
 * at least as much.  It is wrong if the embedded option "c" turns case back on.  It is also
 * wrong wherever a case-sensitive expression says what must not match: [^a] matches "A",
 * but not once case is ignored.
 */
static bool
regex_defeats_trigrams(Leaf *leaf)
{
	PatternSyntax syntax = syntax_of(leaf);
	const char *pattern;

	if (syntax != SYNTAX_REGEX && syntax != SYNTAX_CASELESS_REGEX)
		return false;
	pattern = TextDatumGetCString(leaf->matcher->value);

	/* Options stand at the very start, after the prefix that selects the dialect. */
	if (strncmp(pattern, "***:", 4) == 0)
		pattern += 4;
	if (strncmp(pattern, "(?", 2) == 0 &&
		memchr(pattern + 2, 'c', strspn(pattern + 2, REGEX_OPTIONS)) != NULL)
		return true;
	return syntax == SYNTAX_REGEX &&
		   (strstr(pattern, "(?!") != NULL || strstr(pattern, "(?<!") != NULL ||
			has_negated_letters(pattern));
}

/* Extracts and hashes the keys of a leaf's argument, as a GIN index scan would. */
static TokenQuery *
prepare_query(Statistic *statistic, Leaf *leaf)
{
	TokenClass *opclass = class_for(statistic, leaf);
	TokenQuery *query = palloc0(sizeof(TokenQuery));
	int32 mode = GIN_SEARCH_MODE_DEFAULT;

	query->usable = !opclass->is_trigram || !regex_defeats_trigrams(leaf);
	query->strategy = get_op_opfamily_strategy(leaf->condition->opno, opclass->family);
	query->collation = opclass->collation;
	if (opclass->is_trigram && query->usable)
		check_case_folding(query, leaf);
	if (!query->usable)
		return query;

	fmgr_info(class_function(opclass, GIN_TRICONSISTENT_PROC), &query->consistent);
	query->keys = (Datum *) DatumGetPointer(OidFunctionCall7Coll(
		class_function(opclass, GIN_EXTRACTQUERY_PROC), query->collation, leaf->matcher->value,
		PointerGetDatum(&query->nkeys), UInt16GetDatum(query->strategy),
		PointerGetDatum(&query->partial), PointerGetDatum(&query->extra),
		PointerGetDatum(&query->nulls), PointerGetDatum(&mode)));
	if (query->keys == NULL || query->nkeys < 0)
		query->nkeys = 0;
	query->usable =
		mode == GIN_SEARCH_MODE_DEFAULT || (mode == GIN_SEARCH_MODE_ALL && query->nkeys > 0);

	if (query->nulls == NULL)
		query->nulls = palloc0(query->nkeys);
	query->hashes = palloc(query->nkeys * sizeof(uint64));
	for (int32 i = 0; i < query->nkeys; i++)
		query->hashes[i] = query->nulls[i] ? 0 : hash_datum(opclass->hasher, query->keys[i]);
	return query;
}

static bool
may_match(TokenQuery *query, Datum argument, GinTernaryValue *keys)
{
	return query->nkeys > 0 &&
		   DatumGetGinTernaryValue(FunctionCall7Coll(
			   &query->consistent, query->collation, PointerGetDatum(keys),
			   UInt16GetDatum(query->strategy), argument, Int32GetDatum(query->nkeys),
			   PointerGetDatum(query->extra), PointerGetDatum(query->keys),
			   PointerGetDatum(query->nulls))) != GIN_FALSE;
}

static void
test_tokens(Statistic *statistic, const Run *run, Range zones, Leaf *leaf, RowKinds *kinds)
{
	TokenQuery **memo =
		(TokenQuery **) matcher_attachment(leaf->matcher, statistic->descriptor->basis);
	size_t count = zones.end - zones.start;
	TokenQuery *query;
	GinTernaryValue *keys;
	bool *found;
	bool *non_ascii;

	if (!(leaf->matcher->possible & MAY_MATCH))
		return;
	if (*memo == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(leaf->matcher->memory);

		*memo = prepare_query(statistic, leaf);
		MemoryContextSwitchTo(caller);
	}
	query = *memo;
	if (!query->usable)
		return;

	keys = palloc(query->nkeys * sizeof(GinTernaryValue));
	found = palloc_extended((query->nkeys + 1) * count, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	non_ascii = found + query->nkeys * count;
	if (query->ascii_only)
		statistic_probe(statistic, run, zones, NON_ASCII_TOKEN, non_ascii);
	for (int32 i = 0; i < query->nkeys; i++)
		if (query->nulls[i] || (query->partial != NULL && query->partial[i]))
			memset(found + i * count, true, count);
		else
			statistic_probe(statistic, run, zones, query->hashes[i], found + i * count);

	for (size_t zone = 0; zone < count; zone++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int32 i = 0; i < query->nkeys; i++)
			keys[i] = found[i * count + zone] ? GIN_MAYBE : GIN_FALSE;
		if (!non_ascii[zone] && !may_match(query, leaf->matcher->value, keys))
			kinds[zone] &= ~MAY_MATCH;
	}
}

static double
tokens_hit_rate(Statistic *statistic, Leaf *leaf)
{
	return Max(ASSUMED_HIT_RATE, 1.0 / statistic->map->zones.count);
}

const StatisticKind tokens_kind = {
	.id = "tokens",
	.options = {{"opclass", OPTION_NAME}, FPP_OPTION},
	.require = require_class,
	.make_collectors = collectors_for_tokens,
	.add = add_tokens,
	.finish = finish_tokens,
	.applies = tokens_apply,
	.test = test_tokens,
	.hit_rate = tokens_hit_rate,
};
