// Marks what libsmalti-compiler.so exports. All else in it is hidden.

#ifndef SMALTI_SUPPORT_EXPORT_H
#define SMALTI_SUPPORT_EXPORT_H

#define SMALTI_EXPORT __attribute__((visibility("default")))

#endif // SMALTI_SUPPORT_EXPORT_H
