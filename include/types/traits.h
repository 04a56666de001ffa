/*
 * traits.h
 *	  What a type is made of, and what its order and hash depend on.
 */
#ifndef ZONED_TRAITS_H
#define ZONED_TRAITS_H

/* Flags for what a type is or contains, at any depth.  type_parts() returns them. */
#define HAS_ARRAY 0x001
#define HAS_ENUM 0x002
#define HAS_OBJECT_NAME 0x004 /* regclass and its kin: printed as a name, held as an OID */
#define HAS_DATETIME 0x008
#define HAS_FLOAT 0x010
#define HAS_BYTEA 0x020
#define HAS_MONEY 0x040
#define HAS_XML 0x080
#define HAS_FOREIGN_CODE 0x100 /* a base type from an extension */
#define HAS_UNREADABLE 0x200   /* a pseudo-type, or one without an input function */
#define HAS_TSQUERY 0x400
#define HAS_JSONPATH 0x800
#define HAS_DOMAIN 0x1000
#define HAS_COMPOSITE 0x2000

extern int type_parts(Oid type);

/*
 * Returns a text that is equal in two databases only if the type compares and hashes alike in both.
 * Returns NULL if we cannot tell, as for an enum, whose order lies in the catalog.
 */
extern char *type_signature(Oid type, Oid collation);

/* The same for a collation: its provider, locale, rules and version. */
extern const char *collation_signature(Oid collation);

/* Does it sort as memcmp() does? */
extern bool collation_is_bytewise(Oid collation);

/* The version of the extension that owns a function, or "". */
extern char *function_extension_version(Oid function);

#endif
