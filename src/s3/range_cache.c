/*
 * range_cache.c
 *	  Bytes of objects, kept on local disk for all sessions.
 *
 * Nothing is preloaded, so sessions have no shared memory in which to agree on what the cache
 * holds.  We use a layout that needs no agreement.  The cache is one file, cut into sets.  A slab
 * of an object can lie only in the set that its name picks, where it takes the place of the one
 * that has gone unused for longest.  So the file never outgrows its size, and no one has to sweep
 * it.
 *
 *	set:	an index of SET_SLABS entries, and then as many slabs
 *	slab:	SLAB_BLOCKS blocks, each followed by its checksum
 *
 * The index is only a hint.  What proves a block is its checksum, whose seed comes from the object
 * and the block's place in it.  So there are no locks, and nothing is synced.  Two sessions that
 * take the same place, a crash, a full disk or a deleted file all come to the same thing: a miss.
 */
#include "postgres.h"

#include "compat.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/sha2.h"
#include "miscadmin.h"
#include "storage/fd.h"

#include "format/segment.h"
#include "s3/api.h"
#include "s3/range_cache.h"
#include "settings.h"

/* Base backups, pg_rewind and pg_checksums leave out a file whose name begins so. */
#define FILE_NAME "pgsql_tmp_zoned_cache"

#define SET_SLABS 16
#define INDEX_BYTES 4096
#define BLOCK_STRIDE (CACHE_BLOCK_BYTES + sizeof(uint64))
#define SLAB_STRIDE (SLAB_BLOCKS * BLOCK_STRIDE)
#define SET_STRIDE (INDEX_BYTES + SET_SLABS * SLAB_STRIDE)

/* A use is written to the index only if the last one is this long ago. */
#define USE_SECONDS 60

#define REMEMBERED_SLABS 1024

typedef struct IndexEntry
{
	uint64 tag;		/* zero if the place is free */
	uint32 blocks;	/* that have been written; of a pass, when it was given */
	uint32 used_at; /* in seconds */
} IndexEntry;

/* An entry, and where it is. */
typedef struct Slot
{
	IndexEntry entry;
	off_t entry_offset;
	off_t slab_offset;
} Slot;

/* Holding it open keeps its inode from being reused, so we can tell when it has been replaced. */
static int descriptor = -1;
static ino_t inode;
static uint64 generation;
static uint64 sets;

/* Where some slabs were last seen, which saves reading the index. */
static Slot remembered[REMEMBERED_SLABS];
static time_t remembered_since;

static char stored[SLAB_STRIDE];

CacheKey
cache_key(const char *text)
{
	uint8 digest[PG_SHA256_DIGEST_LENGTH];

	sha256(text, strlen(text), digest);
	return (CacheKey){load_u64(digest), load_u64(digest + sizeof(uint64))};
}

static void
get_path(char *path)
{
	snprintf(path, MAXPGPATH, "%s/" FILE_NAME,
			 zoned_cache_directory[0] != '\0' ? zoned_cache_directory : "base");
}

static void
detach(void)
{
	if (descriptor >= 0)
	{
		close(descriptor);
		ReleaseExternalFD();
	}
	descriptor = -1;
	remembered_since = 0;
}

static bool
open_file(const char *path, struct stat *status)
{
	detach();
	descriptor = BasicOpenFile(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW);
	if (descriptor < 0)
		return false;
	ReserveExternalFD();
	generation++;
	return fstat(descriptor, status) == 0;
}

uint64
cache_attach(void)
{
	char path[MAXPGPATH];
	struct stat status;

	get_path(path);
	sets = (uint64) zoned_cache_kb * 1024 / SET_STRIDE;
	if (sets == 0 ||
		((descriptor < 0 || stat(path, &status) != 0 || status.st_ino != inode) &&
		 !open_file(path, &status)) ||
		((uint64) status.st_size > sets * SET_STRIDE &&
		 ftruncate(descriptor, (off_t) (sets * SET_STRIDE)) != 0))
	{
		detach();
		return 0;
	}
	inode = status.st_ino;
	if (time(NULL) - remembered_since > USE_SECONDS)
	{
		memset(remembered, 0, sizeof(remembered));
		remembered_since = time(NULL);
	}
	return generation;
}

static uint64
tag_of(CacheKey key, uint64 slab)
{
	return checksum(&slab, sizeof(slab), key.name) | 1;
}

static bool
write_entry(const Slot *slot)
{
	return pwrite(descriptor, &slot->entry, sizeof(IndexEntry), slot->entry_offset) ==
		   sizeof(IndexEntry);
}

/*
 * Finds a slab's slot, or else returns false and the slot that it should take.  An object's slabs
 * go to one set after another, so that they spread evenly.
 */
static bool
look_up(CacheKey key, uint64 slab, Slot *slot)
{
	off_t set = (off_t) ((key.name / 2 + slab) % sets * SET_STRIDE);
	IndexEntry index[SET_SLABS] = {0};
	uint64 tag = tag_of(key, slab);
	uint32 now = (uint32) time(NULL);
	int best = 0;

	if (pread(descriptor, index, sizeof(index), set) < 0)
		memset(index, 0, sizeof(index));

	/* By their ages, so that a time in the future counts as long ago. */
	for (int i = 1; i < SET_SLABS && index[best].tag != tag; i++)
		if (index[i].tag == tag || now - index[i].used_at > now - index[best].used_at)
			best = i;
	*slot = (Slot){index[best], set + best * (off_t) sizeof(IndexEntry),
				   set + INDEX_BYTES + best * (off_t) SLAB_STRIDE};
	if (slot->entry.tag != tag)
	{
		slot->entry = (IndexEntry){tag, 0, now};
		return false;
	}
	if (now - slot->entry.used_at > USE_SECONDS)
	{
		slot->entry.used_at = now;
		(void) write_entry(slot);
	}
	return true;
}

uint32
cache_blocks(CacheKey key, uint64 slab)
{
	Slot slot;

	return descriptor >= 0 && look_up(key, slab, &slot) ? slot.entry.blocks : 0;
}

static uint32
blocks_between(uint64 offset, size_t len)
{
	uint64 first = offset % SLAB_BYTES / CACHE_BLOCK_BYTES;
	uint64 last = (offset + len - 1) % SLAB_BYTES / CACHE_BLOCK_BYTES;

	Assert(len > 0 && offset / SLAB_BYTES == (offset + len - 1) / SLAB_BYTES);
	return (uint32) ((UINT64CONST(2) << last) - (UINT64CONST(1) << first));
}

static off_t
place_of_block(const Slot *slot, uint64 block)
{
	return slot->slab_offset + (off_t) (block % SLAB_BLOCKS * BLOCK_STRIDE);
}

static bool
is_sound(const char *data, CacheKey key, uint64 block)
{
	return checksum(data, CACHE_BLOCK_BYTES, key.seed + block) ==
		   load_u64(data + CACHE_BLOCK_BYTES);
}

static bool
read_blocks(const Slot *slot, CacheKey key, uint64 offset, size_t len, char *dest)
{
	uint64 block = offset / CACHE_BLOCK_BYTES;
	size_t size = ((offset + len - 1) / CACHE_BLOCK_BYTES + 1 - block) * BLOCK_STRIDE;

	if (pread(descriptor, stored, size, place_of_block(slot, block)) != (ssize_t) size)
		return false;
	for (const char *data = stored; len > 0; data += BLOCK_STRIDE, block++)
	{
		size_t skip = offset % CACHE_BLOCK_BYTES;
		size_t taken = Min(CACHE_BLOCK_BYTES - skip, len);

		if (!is_sound(data, key, block))
			return false;
		copy_page(dest, data + skip, taken);
		dest += taken;
		offset += taken;
		len -= taken;
	}
	return true;
}

/*
 * Makes the index say which of a slab's blocks are really there.  If it claimed the others, they
 * would not be fetched ahead.  If it forgot these, the next reader would fetch them again.
 */
static void
correct_entry(Slot *slot, CacheKey key, uint64 slab)
{
	ssize_t size = pread(descriptor, stored, SLAB_STRIDE, slot->slab_offset);

	slot->entry.blocks = 0;
	for (int i = 0; i < size / (ssize_t) BLOCK_STRIDE; i++)
		if (is_sound(stored + i * BLOCK_STRIDE, key, slab * SLAB_BLOCKS + i))
			slot->entry.blocks |= (uint32) 1 << i;
	(void) write_entry(slot);
}

bool
cache_read(CacheKey key, uint64 offset, size_t len, char *dest)
{
	uint64 slab = offset / SLAB_BYTES;
	uint32 wanted = blocks_between(offset, len);
	Slot *slot = &remembered[(key.name + slab) % REMEMBERED_SLABS];

	if (descriptor < 0)
		return false;
	if (slot->entry.tag == tag_of(key, slab) && (slot->entry.blocks & wanted) == wanted &&
		read_blocks(slot, key, offset, len, dest))
		return true;
	if (!look_up(key, slab, slot) || (slot->entry.blocks & wanted) != wanted)
		return false;
	if (read_blocks(slot, key, offset, len, dest))
		return true;
	correct_entry(slot, key, slab);
	return false;
}

/* The index comes first, so that another session is less likely to take the same place. */
static void
write_slab(CacheKey key, uint64 offset, size_t len, const char *data)
{
	uint64 first = offset / CACHE_BLOCK_BYTES;
	char *next = stored;
	Slot slot;

	for (size_t done = 0; done < len; done += CACHE_BLOCK_BYTES, next += BLOCK_STRIDE)
	{
		size_t taken = Min(len - done, CACHE_BLOCK_BYTES);
		uint64 sum;

		copy_page(next, data + done, taken);
		memset(next + taken, 0, CACHE_BLOCK_BYTES - taken);
		sum = checksum(next, CACHE_BLOCK_BYTES, key.seed + first + done / CACHE_BLOCK_BYTES);
		memcpy(next + CACHE_BLOCK_BYTES, &sum, sizeof(sum));
	}
	if ((!look_up(key, offset / SLAB_BYTES, &slot) && !write_entry(&slot)) ||
		pwrite(descriptor, stored, next - stored, place_of_block(&slot, first)) != next - stored ||
		!look_up(key, offset / SLAB_BYTES, &slot))
		return;
	slot.entry.blocks |= blocks_between(offset, len);
	(void) write_entry(&slot);
}

void
cache_write(CacheKey key, uint64 offset, size_t len, const char *data)
{
	Assert(offset % CACHE_BLOCK_BYTES == 0);
	for (size_t done = 0, taken; descriptor >= 0 && done < len; done += taken)
	{
		taken = Min(SLAB_BYTES - (offset + done) % SLAB_BYTES, len - done);
		write_slab(key, offset + done, taken, data + done);
	}
}

void
cache_forget(CacheKey key, uint64 object_size)
{
	Slot slot;

	memset(remembered, 0, sizeof(remembered));
	for (uint64 slab = 0; descriptor >= 0 && slab * SLAB_BYTES < object_size; slab++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!look_up(key, slab, &slot))
			continue;
		slot.entry = (IndexEntry){0};
		(void) write_entry(&slot);
	}
}

void
cache_give_pass(CacheKey key, uint32 read_at)
{
	Slot slot;

	if (descriptor < 0)
		return;
	(void) look_up(key, 0, &slot);
	slot.entry.blocks = read_at;
	(void) write_entry(&slot);
}

uint32
cache_pass_time(CacheKey key)
{
	return cache_blocks(key, 0);
}

/* Other sessions hold it open, so removing its name would not be enough to free its space. */
void
cache_drop(void)
{
	char path[MAXPGPATH];

	get_path(path);
	detach();
	if ((truncate(path, 0) != 0 || unlink(path) != 0) && errno != ENOENT)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not remove file \"%s\": %m", path));
}
