#include "data/download.h"
#include "support/corpus.h"

#include <archive.h>
#include <archive_entry.h>
#include <dirent.h>

enum { ROOM = 1 << 18 };

typedef int archive_setting(struct archive *);

/* `members` is a name, its text, the next name and so on to a NULL. */
static bl_bytes pack(archive_setting *filter, archive_setting *format, const char *const *members)
{
    char *data = BL_NEW(test_pool(), char, ROOM);
    size_t size;
    struct archive *archive = archive_write_new();
    cr_assert(filter(archive) == ARCHIVE_OK && format(archive) == ARCHIVE_OK);
    archive_write_set_bytes_in_last_block(archive, 1);
    archive_write_open_memory(archive, data, ROOM, &size);
    for (; *members; members += 2) {
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_pathname(entry, members[0]);
        archive_entry_set_filetype(entry, AE_IFREG);
        archive_entry_set_size(entry, (int64_t)strlen(members[1]));
        archive_write_header(archive, entry);
        archive_write_data(archive, members[1], strlen(members[1]));
        archive_entry_free(entry);
    }
    cr_assert_eq(archive_write_free(archive), ARCHIVE_OK);
    return (bl_bytes){data, (int64_t)size};
}

static archive_setting *const packings[][2] = {
    {archive_write_add_filter_gzip, archive_write_set_format_raw},
    {archive_write_add_filter_bzip2, archive_write_set_format_raw},
    {archive_write_add_filter_xz, archive_write_set_format_raw},
    {archive_write_add_filter_zstd, archive_write_set_format_raw},
    {archive_write_add_filter_none, archive_write_set_format_zip},
    {archive_write_add_filter_gzip, archive_write_set_format_ustar}};

enum { PACKINGS = sizeof packings / sizeof *packings };

/* Longer than a block of the reader. */
static const char *long_text(void)
{
    char *text = BL_NEW(test_pool(), char, 150001);
    for (int64_t i = 0; i < 150000; i++)
        text[i] = (char)('a' + i * i / 7 % 23);
    return text;
}

Test(file, every_packing_gives_the_bytes_back_and_a_cut_is_refused)
{
    const char *text = long_text();
    for (int p = 0; p < PACKINGS; p++) {
        const bl_bytes packed =
            pack(packings[p][0], packings[p][1], (const char *[]){"a", text, NULL});
        bl_bytes got;
        MUST(bl_file_read(test_pool(), test_bytes("whole", packed.data, (size_t)packed.size), &got,
                          &err));
        cr_expect(got.size == 150000 && strcmp(got.data, text) == 0, "packing %d", p);
        const char *cut = test_bytes("cut", packed.data, (size_t)packed.size / 2);
        EXPECT_FAILURE("cut is damaged or cut off", bl_file_read(test_pool(), cut, &got, &err));
    }
}

Test(file, a_wrong_gzip_checksum_is_refused_even_after_a_tar_archive_has_ended)
{
    for (int p = 0; p < PACKINGS; p += PACKINGS - 1) {
        bl_bytes packed =
            pack(packings[p][0], packings[p][1], (const char *[]){"a", long_text(), NULL});
        packed.data[packed.size - 6] ^= 1;
        const char *path = test_bytes("a.gz", packed.data, (size_t)packed.size);
        EXPECT_FAILURE("a.gz is damaged", bl_file_read(test_pool(), path, &packed, &err));
    }
}

Test(file, a_zip_from_a_mac_is_its_one_table)
{
    const char *table = "x,y\n1,a\n3,b\n";
    const bl_bytes zip = pack(archive_write_add_filter_none, archive_write_set_format_zip,
                              (const char *[]){"t.csv", table, "__MACOSX/._t.csv", "junk", NULL});
    const char *path = test_bytes("t.zip", zip.data, (size_t)zip.size);
    expect_same_data(test_corpus((bl_corpus_request){path}).data, test_dataset(table), "the zip");
}

Test(file, a_folder_and_its_archive_give_the_same_documents)
{
    const char *const members[] = {"c/pos/2",    "Good, GOOD film", "c/neg/1",
                                   "bad a film", "c/pos/10",        "Étoile ÉTOILE",
                                   "c/README",   "about",           NULL};
    for (const char *const *member = members; *member; member += 2)
        test_file(member[0], member[1]);
    test_file("c/pos/.DS_Store", "hidden");
    const bl_dataset *data =
        test_corpus((bl_corpus_request){bl_pool_printf(test_pool(), "%s/c/", test_folder())}).data;
    const double half = sqrt(0.5), fifth = sqrt(0.2);
    expect_entries(data, 3, 4, (double[]){half, half, 0, 0, 0, 0, 0, 1, 0, fifth, 2 * fifth, 0});
    expect_labels(data, "neg pos pos");
    cr_expect_str_eq(data->feature_names[3], "étoile");

    const bl_bytes tar =
        pack(archive_write_add_filter_gzip, archive_write_set_format_ustar, members);
    const char *path = test_bytes("c.tgz", tar.data, (size_t)tar.size);
    expect_same_data(test_corpus((bl_corpus_request){path}).data, data, "the archive");
}

Test(file, training_and_test_folders_are_not_run_together)
{
    test_file("train/pos/1", "good");
    test_file("train/neg/1", "bad");
    test_file("test/pos/1", "fine");
    const bl_corpus_request request = {test_folder()};
    EXPECT_FAILURE("lies outside", bl_corpus_load(test_cache(), &request, &(bl_corpus){0}, &err));
}

Test(file, what_is_no_utf8_text_is_refused_by_name)
{
    bl_text text;
    const char *wide = test_bytes("wide",
                                  "\xFF\xFE"
                                  "a\0",
                                  4),
               *nul = test_bytes("nul", "a\nb\0", 4);
    EXPECT_FAILURE("UTF-16", bl_text_read(test_pool(), wide, &text, &err));
    EXPECT_FAILURE("nul:2: a NUL", bl_text_read(test_pool(), nul, &text, &err));
    EXPECT_FAILURE("cannot open absent", bl_text_read(test_pool(), "absent", &text, &err));
}

static int count_files(const char *folder)
{
    DIR *listing = opendir(folder);
    cr_assert(listing);
    int count = -2;
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/* The sums of "abc" are those of RFC 1321 and FIPS 180. */
Test(download, only_a_file_with_the_published_sum_is_kept)
{
    const char *md5 = "900150983cd24fb0d6963f7d28e17f72";
    const char *sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    const char *right = bl_pool_printf(test_pool(), "file://%s", test_file("right", "abc"));
    const char *wrong = bl_pool_printf(test_pool(), "file://%s", test_file("wrong", "abd"));
    const char *absent = bl_pool_printf(test_pool(), "file://%s/absent", test_folder());
    const char *cache = bl_pool_printf(test_pool(), "%s/new/cache", test_folder());
    EXPECT_FAILURE("not the published", bl_download(wrong, md5, cache, "a", &err));
    EXPECT_FAILURE("not the published", bl_download(wrong, sha256, cache, "a", &err));
    EXPECT_FAILURE(absent, bl_download(absent, md5, cache, "a", &err));
    EXPECT_FAILURE("/new/cache/a", bl_download(absent, md5, cache, "a", &err));
    cr_expect_eq(count_files(cache), 0);
    MUST(bl_download(right, md5, cache, "a", &err));
    MUST(bl_download(right, sha256, cache, "b", &err));
    cr_expect_eq(count_files(cache), 2);
}
