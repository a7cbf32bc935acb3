/* Readers of the named data sets. Each reads the training and the test part from `folder`. */
#pragma once

#include "data/raw.h"

#define BL_NEWS_ARCHIVE "20news-bydate.tar.gz"
#define BL_CIFAR_ARCHIVE "cifar-10-binary.tar.gz"
#define BL_CIFAR_TEST "test_batch.bin"
#define BL_TRAIN_IMAGES "train-images-idx3-ubyte.gz"
#define BL_TRAIN_LABELS "train-labels-idx1-ubyte.gz"
#define BL_TEST_IMAGES "t10k-images-idx3-ubyte.gz"
#define BL_TEST_LABELS "t10k-labels-idx1-ubyte.gz"

bl_status bl_read_news(bl_pool *pool, const char *folder, bl_raw parts[2], bl_error *err);
bl_status bl_read_mnist(bl_pool *pool, const char *folder, bl_raw parts[2], bl_error *err);
bl_status bl_read_cifar(bl_pool *pool, const char *folder, bl_raw parts[2], bl_error *err);
