/*
 * json_value.h
 *	  Reads jsonb in place, where it may not be aligned.
 */
#ifndef ZONED_JSON_VALUE_H
#define ZONED_JSON_VALUE_H

#include "utils/jsonb.h"

#include "codec/vector.h"

/* Any value in a document.  The bytes of a number begin with its varlena header. */
typedef struct JsonValue
{
	JEntry type; /* one of JENTRY_IS..., or JSON_ABSENT */
	Bytes bytes;
} JsonValue;

#define JSON_ABSENT JENTRY_TYPEMASK

/* Goes through the keys of an object, in their stored order. */
typedef struct JsonMembers
{
	const char *entries;
	const char *data;
	uint32 count;
	uint32 next;
	uint32 key_start;
	uint32 value_start;
} JsonMembers;

/* All of these trust the document: see jsonb_is_valid().  It has no varlena header. */
extern JsonValue json_root(Bytes document);

static inline bool
json_is_object(JsonValue value)
{
	return value.type == JENTRY_ISCONTAINER && (load_u32(value.bytes.data) & JB_FOBJECT) != 0;
}

static inline bool
json_is_bool(JsonValue value)
{
	return value.type == JENTRY_ISBOOL_FALSE || value.type == JENTRY_ISBOOL_TRUE;
}

/* Returns the child that an entry describes, and moves *start past it. */
static inline JsonValue
json_take_child(const char *entry_at, const char *data, uint32 *start)
{
	JEntry entry = load_u32(entry_at);
	uint32 first = JBE_ISNUMERIC(entry) || JBE_ISCONTAINER(entry) ? INTALIGN(*start) : *start;

	*start = JBE_OFFLENFLD(entry) + (JBE_HAS_OFF(entry) ? 0 : *start);
	return (JsonValue){entry & JENTRY_TYPEMASK, {data + first, *start - first}};
}

extern JsonMembers json_members(JsonValue object);

static inline bool
json_next_member(JsonMembers *members, Bytes *key, JsonValue *value)
{
	const char *entry = members->entries + members->next * sizeof(JEntry);

	if (members->next == members->count)
		return false;
	members->next++;
	*key = json_take_child(entry, members->data, &members->key_start).bytes;
	*value = json_take_child(entry + members->count * sizeof(JEntry), members->data,
							 &members->value_start);
	return true;
}

/* The order in which an object keeps its keys. */
static inline int
json_compare_keys(Bytes a, Bytes b)
{
	return a.len != b.len ? (a.len > b.len) - (a.len < b.len) : memcmp(a.data, b.data, a.len);
}

/* As the operator -> gives it for a text. */
extern JsonValue json_member(JsonValue value, Bytes key);

/* As the operator ? says. */
extern bool json_has_key(JsonValue value, Bytes key);

/* As jsonb_typeof() names it. */
extern const char *json_type_name(JsonValue value);

/* A number as a decimal of its own scale.  Returns false if it does not fit one. */
extern bool json_decimal(JsonValue number, int64 *value, int *scale);

/* As ->> gives any value but a null.  It may be allocated in the current context. */
extern Bytes json_text(JsonValue value);

#endif
