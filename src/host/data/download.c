#include "data/download.h"

#include "core/output.h"

#include <curl/curl.h>
#include <errno.h>
#include <md5.h>
#include <sha2.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 30 };

static bl_status transfer(const char *url, FILE *file, bl_error *err)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        return bl_fail(err, BL_ERR_MEMORY, "libcurl did not start");
    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, file);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "bilevel/" BL_VERSION);
    curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_SECONDS);
    const CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    if (code != CURLE_OK)
        return bl_fail(err, BL_ERR_DATA, "%s", *detail ? detail : curl_easy_strerror(code));
    return BL_OK;
}

static bl_status check_sum(const char *bytes, size_t size, const char *sum, bl_error *err)
{
    char found[SHA256_DIGEST_STRING_LENGTH];
    if (strlen(sum) == MD5_DIGEST_STRING_LENGTH - 1)
        MD5Data((const uint8_t *)bytes, size, found);
    else
        SHA256Data((const uint8_t *)bytes, size, found);
    if (strcmp(found, sum) != 0)
        return bl_fail(err, BL_ERR_DATA, "its checksum is %s, not the published %s", found, sum);
    return BL_OK;
}

/* Under a name of its own at first, since several processes may fetch one set at once. */
static bl_status save(const char *bytes, size_t size, const char *folder, const char *path,
                      bl_error *err)
{
    char own[32];
    snprintf(own, sizeof own, ".download-%d", (int)gettid());
    BL_TRY(bl_output_write(folder, own, bytes, size, err));
    if (rename(bl_path_in(folder, own).text, path) == 0)
        return BL_OK;
    const bl_status status = bl_fail(err, BL_ERR_IO, "%s", strerror(errno));
    unlink(bl_path_in(folder, own).text);
    return status;
}

/* Into memory, so that a transfer that is cut short leaves nothing behind. */
static bl_status store(const char *url, const char *sum, const char *folder, const char *path,
                       bl_error *err)
{
    BL_TRY(bl_make_folder(folder, err));
    char *bytes = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&bytes, &size);
    bl_status status = memory ? transfer(url, memory, err) : BL_OK;
    if (!memory || fclose(memory) != 0)
        status = bl_fail(err, BL_ERR_MEMORY, "no memory");
    if (status == BL_OK)
        status = check_sum(bytes, size, sum, err);
    if (status == BL_OK)
        status = save(bytes, size, folder, path, err);
    free(bytes);
    return status;
}

bl_status bl_download(const char *url, const char *sum, const char *folder, const char *name,
                      bl_error *err)
{
    const bl_path path = bl_path_in(folder, name);
    bl_error cause;
    const bl_status status = store(url, sum, folder, path.text, &cause);
    if (status == BL_OK)
        return BL_OK;
    return bl_fail(err, status, "cannot download %s (%s); fetch it another way and save it as %s",
                   url, cause.message, path.text);
}
