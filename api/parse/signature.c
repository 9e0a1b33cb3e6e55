#include "api/parse/signature.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

void base64url_encode(struct span data, char *text)
{
    unsigned bits = 0;
    int count = 0;
    for (size_t i = 0; i < data.length; i++) {
        bits = bits << 8 | (unsigned char)data.text[i];
        for (count += 8; count >= 6; count -= 6)
            *text++ = alphabet[bits >> (count - 6) & 63];
    }
    if (count)
        *text++ = alphabet[bits << (6 - count) & 63];
    *text = '\0';
}

struct span base64url_decode(struct span text, char *data)
{
    unsigned bits = 0;
    int count = 0;
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char *digit = memchr(alphabet, text.text[i], sizeof alphabet - 1);
        if (!digit)
            return (struct span){0};
        bits = bits << 6 | (unsigned)(digit - alphabet);
        count += 6;
        if (count >= 8) {
            count -= 8;
            data[length++] = (char)(bits >> count);
        }
    }
    return count == 6 ? (struct span){0} : (struct span){data, length};
}

bool signature_make(struct span key, struct span message, char signature[SIGNATURE_SIZE])
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    if (!HMAC(EVP_sha256(), key.text, (int)key.length, (const unsigned char *)message.text,
              message.length, digest, NULL))
        return false;
    base64url_encode((struct span){(const char *)digest, sizeof digest}, signature);
    return true;
}

bool signature_matches(struct span key, struct span message, struct span signature)
{
    char right[SIGNATURE_SIZE];
    return signature.length == SIGNATURE_SIZE - 1 && signature_make(key, message, right) &&
           CRYPTO_memcmp(right, signature.text, signature.length) == 0;
}
