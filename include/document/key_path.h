/*
 * key_path.h
 *	  Paths into a jsonb column, and trees of them.
 */
#ifndef ZONED_KEY_PATH_H
#define ZONED_KEY_PATH_H

#include "nodes/pg_list.h"

#include "codec/vector.h"
#include "format/footer.h"

/* The keys of nested objects. */
typedef struct KeyPath
{
	int depth;
	const Bytes *keys;
} KeyPath;

/* These allocate the array of keys, and do not copy their bytes. */
extern KeyPath key_path_append(KeyPath path, Bytes key);
extern KeyPath key_path_of_field(const StoredField *field);

/* This copies them too. */
extern KeyPath key_path_copy(KeyPath path);

extern bool key_paths_equal(KeyPath a, KeyPath b);

/* What MAX_PATH_BYTES limits. */
extern size_t key_path_bytes(KeyPath path);

/* A file's field of exactly that path, or NULL. */
extern const StoredField *find_field(const Footer *footer, int document, KeyPath path);

#define NO_FIELD (-1)

typedef struct PathTree
{
	Bytes key;
	List *children; /* in the order of json_compare_keys() */
	int field;		/* what the path that ends here stands for, or NO_FIELD */
} PathTree;

extern PathTree *path_tree_create(void);

/* NULL if there is none. */
extern PathTree *path_tree_child(const PathTree *tree, Bytes key);
extern PathTree *path_tree_find(PathTree *tree, KeyPath path);

/* These make what is not there yet.  They do not copy the keys' bytes. */
extern PathTree *path_tree_add_child(PathTree *tree, Bytes key);
extern PathTree *path_tree_add(PathTree *tree, KeyPath path);

#endif
