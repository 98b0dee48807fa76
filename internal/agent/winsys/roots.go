//go:build windows

package winsys

import (
	"bytes"
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

const certificateEncoding = windows.X509_ASN_ENCODING | windows.PKCS_7_ASN_ENCODING

// withRoots opens the registry part of the machine's root store alone. What group policy and Windows Update put in
// the other parts is then never ours to delete.
func withRoots(flags uint32, use func(store windows.Handle) error) error {
	store, err := windows.CertOpenStore(windows.CERT_STORE_PROV_SYSTEM_REGISTRY, 0, 0,
		windows.CERT_SYSTEM_STORE_LOCAL_MACHINE|flags, uintptr(unsafe.Pointer(rootStoreName)))
	if err == nil {
		err = errors.Join(use(store), windows.CertCloseStore(store, 0))
	}
	if err != nil {
		return fmt.Errorf("the machine's root store: %w", err)
	}
	return nil
}

var rootStoreName = windows.StringToUTF16Ptr("ROOT")

// eachRoot parses nothing, so that one odd certificate cannot hide the rest. What it passes is valid only in the call.
func eachRoot(store windows.Handle, visit func(root *windows.CertContext, der []byte)) (err error) {
	for root := (*windows.CertContext)(nil); ; {
		if root, err = windows.CertEnumCertificatesInStore(store, root); errors.Is(err, windows.Errno(windows.CRYPT_E_NOT_FOUND)) {
			return nil
		} else if err != nil {
			return err
		}
		visit(root, unsafe.Slice(root.EncodedCert, root.Length))
	}
}

func (system) Roots() (roots [][]byte, err error) {
	err = withRoots(windows.CERT_STORE_READONLY_FLAG, func(store windows.Handle) error {
		return eachRoot(store, func(_ *windows.CertContext, der []byte) { roots = append(roots, bytes.Clone(der)) })
	})
	return roots, err
}

func (system) AddRoot(der []byte) error {
	root, err := windows.CertCreateCertificateContext(certificateEncoding, unsafe.SliceData(der), uint32(len(der)))
	if err != nil {
		return fmt.Errorf("a trusted root is not a certificate: %w", err)
	}
	return errors.Join(withRoots(0, func(store windows.Handle) error {
		return windows.CertAddCertificateContextToStore(store, root, windows.CERT_STORE_ADD_USE_EXISTING, nil)
	}), windows.CertFreeCertificateContext(root))
}

func (system) RemoveRoot(unwanted []byte) error {
	return withRoots(0, func(store windows.Handle) error {
		// Deleting frees the context that the enumeration would go on from, so it comes afterwards.
		var matches []*windows.CertContext
		err := eachRoot(store, func(root *windows.CertContext, der []byte) {
			if bytes.Equal(der, unwanted) {
				matches = append(matches, windows.CertDuplicateCertificateContext(root))
			}
		})
		for _, root := range matches {
			err = errors.Join(err, windows.CertDeleteCertificateFromStore(root))
		}
		return err
	})
}
